// Finds the stage at fault, and the fewest changes that take the fault away.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <fxbench/core/detail/scratch.hpp>
#include <fxbench/explain/detail/candidates.hpp>
#include <fxbench/explain/detail/experiments.hpp>
#include <fxbench/minimize/detail/shrink.hpp>
#include <fxbench/spec/torch_compile.hpp>
#include <fxbench/torch/detail/modules.hpp>

namespace fxbench::detail {

/// It writes what it learns to `found` at once, so a search that is stopped keeps that.
template <class = void>
class CauseSearch {
 public:
  using Stage = Explanation::Stage;

  /// All must outlive it. `ambient` has the program's settings.
  CauseSearch(Experiments& experiments, const Specimen& specimen, const Inquiry& inquiry,
              const Ambient& ambient, Explanation& found)
      : experiments_(&experiments),
        specimen_(&specimen),
        inquiry_(&inquiry),
        found_(&found),
        candidates_(list_steps(ambient)) {}

  /// The variant of the spec that has no fault, if there is one.
  std::optional<Variant> run(bool is_overhead) {
    const bool slower = inquiry_->when == When::slower;
    const bool gpu = specimen_->device() != "cpu";
    if (control_ != Showing::stays) {
      found_->undecided.emplace_back(
          "all steps, since the fault does not come back when it is compiled again without "
          "Inductor's cache");
      return std::nullopt;
    }
    if (!slower) find_stage();
    const Remedies cure =
        first_cure(slower ? candidates_.for_slowdown(gpu, is_overhead)
                          : candidates_.for_fault(found_->stage, inquiry_->when, gpu));
    if (found_->stage == Stage::unknown) found_->stage = last_stage(cure);
    if (cure.empty()) return std::nullopt;
    found_->cause_kind = cure[0].kind;
    found_->cause = cause_words(cure);
    found_->workaround = Prescription(cure, candidates_.site()).text();
    return variant_for(cure);
  }

 private:
  using Depth = Experiments::Depth;

  /// That trial changes nothing, so it is the control for the others.
  Candidates list_steps(const Ambient& ambient) {
    const ScratchFolder folder;
    const std::filesystem::path file = folder.path() / "steps";
    write_file(file, "");
    std::vector<std::string> given;
    for (const Setting& setting : ambient.settings) {
      if (setting.group > Setting::Group::inductor)
        given.push_back(python_list({std::string(to_string(setting.group)), setting.name}));
    }
    Experiment listing{.title = "it again, unchanged",
                       .variant = {.base = inquiry_->spec.name,
                                   .context = torch_modules().source(
                                       "steps", "listing_steps(" + python_string(file.string()) +
                                                    ", [" + join(given, ", ") + "])")}};
    const AnySpec& spec = inquiry_->spec;
    // A backend must import Inductor's entry point while that is watched.
    if (!spec.backend_file.empty()) experiments_->start_afresh();
    experiments_->run(*specimen_, {&listing}, Depth::fault);
    control_ = listing.showing;
    CompileSite site{.takes_options = spec.backend_file.empty()};
    for (const Setting& setting : ambient.settings) {
      if (setting.group == Setting::Group::compile && setting.name == "dynamic")
        site.arguments = ", dynamic=" + python_value(setting.value);
    }
    for (const char* given : {", dynamic=True", ", dynamic=False"}) {
      if (spec.short_source.value_or(Source{}).call.find(given) != std::string::npos)
        site.arguments = given;
    }
    return {read_file(file), site};
  }

  /// Runs them in their order, as many at once as fit, until one shows `wanted`. Gives its place.
  std::optional<std::size_t> first_to_show(std::vector<Experiment>& all, Showing wanted) {
    const std::size_t room = experiments_->room(*specimen_);
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (i % room == 0) {
        std::vector<Experiment*> batch;
        for (std::size_t k = i; k < std::min(i + room, all.size()); ++k) batch.push_back(&all[k]);
        experiments_->run(*specimen_, batch, Depth::fault);
      }
      if (all[i].showing == wanted) return i;
    }
    return std::nullopt;
  }

  Experiment with_backend(const std::string& backend) const {
    const SpecOptions options{{"backend", backend}};
    return {"the backend " + backend,
            {specimen_->graph != nullptr ? TorchCompileSpec::to_source(options)
                                         : TorchCompileSpec::to_callable_source(options)}};
  }

  /// Each of these backends adds one stage to the one before it.
  void find_stage() {
    constexpr std::array stages{Stage::dynamo, Stage::aot_autograd, Stage::decompositions};
    constexpr std::array titles{"Dynamo", "AOTAutograd", "decompositions and the partitioner"};
    std::vector<Experiment> rungs{with_backend("eager"), with_backend("aot_eager"),
                                  with_backend("aot_eager_decomp_partition")};
    const std::optional<std::size_t> first = first_to_show(rungs, Showing::stays);
    if (first) found_->stage = stages.at(*first);
    stage_in_doubt_ = rungs.back().showing == Showing::other;
    for (std::size_t i = 0; i < first.value_or(rungs.size()); ++i)
      (rungs[i].showing == Showing::gone ? found_->ruled_out : found_->undecided)
          .emplace_back(titles.at(i));
  }

  /// For a slowdown, or a fault that none of those backends shows.
  Stage last_stage(const Remedies& cure) {
    const bool slower = inquiry_->when == When::slower;
    if (!slower && stage_in_doubt_) return Stage::unknown;
    if (slower && !cure.empty()) {
      if (cure[0].kind == Explanation::Cause::decomposition) return Stage::decompositions;
      if (cure[0].group == Setting::Group::functorch) return Stage::aot_autograd;
      return cure[0].group == Setting::Group::inductor ? Stage::inductor : Stage::dynamo;
    }
    const bool is_users = !inquiry_->spec.backend_file.empty();
    if (slower && !is_users) return Stage::unknown;
    if (!candidates_.reached_inductor())
      return inquiry_->spec.is_eager ? Stage::unknown : Stage::backend;
    if (slower) return Stage::unknown;
    if (!cure.empty() || !is_users) return Stage::inductor;
    std::vector<Experiment> plain{with_backend("inductor")};
    first_to_show(plain, Showing::stays);
    if (plain[0].showing == Showing::other) return Stage::unknown;
    return plain[0].showing == Showing::stays ? Stage::inductor : Stage::backend;
  }

  [[nodiscard]] Variant variant_for(const Remedies& remedies) const {
    return {.base = inquiry_->spec.name,
            .context = Prescription(remedies, candidates_.site()).context()};
  }

  [[nodiscard]] std::vector<Experiment> experiments_for(const std::vector<Remedies>& sets) const {
    std::vector<Experiment> all;
    all.reserve(sets.size());
    for (const Remedies& set : sets)
      all.push_back({"a change to " + cause_words(set), variant_for(set)});
    return all;
  }

  /// Some steps are required, so a set that brings a new error is tried again in halves.
  Remedies first_cure(const std::vector<Remedies>& sets) {
    std::vector<Experiment> all = experiments_for(sets);
    const std::optional<std::size_t> cured = first_to_show(all, Showing::gone);
    for (std::size_t i = 0; i < cured.value_or(sets.size()); ++i) {
      const Remedies& set = sets[i];
      if (all[i].showing == Showing::stays || set.size() == 1) {
        (all[i].showing == Showing::stays ? found_->ruled_out : found_->undecided)
            .push_back(cause_words(set));
        continue;
      }
      const auto middle = set.begin() + std::ssize(set) / 2;
      if (Remedies cure = first_cure({{set.begin(), middle}, {middle, set.end()}}); !cure.empty())
        return cure;
    }
    return cured ? fewest_of(sets[*cured]) : Remedies{};
  }

  /// `cure` works as a whole.
  Remedies fewest_of(const Remedies& cure) {
    const auto chosen = [&](const Items& items) {
      Remedies some;
      for (const std::size_t item : items) some.push_back(cure[item]);
      return some;
    };
    if (cure.size() > 1 && cure.size() <= experiments_->room(*specimen_)) {
      std::vector<Remedies> singles;
      for (const Remedy& remedy : cure) singles.push_back({remedy});
      std::vector<Experiment> all = experiments_for(singles);
      if (const auto one = first_to_show(all, Showing::gone)) return singles[*one];
    }
    const auto test = [&](const Items& items) {
      std::vector<Experiment> one = experiments_for({chosen(items)});
      return first_to_show(one, Showing::gone) ? std::optional(1.0) : std::nullopt;
    };
    return chosen(Shrinker(cure.size(), test, [](const Items&) {}).run());
  }

  Experiments* experiments_;
  const Specimen* specimen_;
  const Inquiry* inquiry_;
  Explanation* found_;
  bool stage_in_doubt_ = false;  ///< The last backend before Inductor went wrong otherwise.
  Showing control_ = Showing::other;
  Candidates candidates_;
};

}  // namespace fxbench::detail
