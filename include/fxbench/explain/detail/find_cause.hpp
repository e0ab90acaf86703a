// Finds the stage at fault, and the fewest changes that take the fault away.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <deque>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <fxbench/core/detail/caches.hpp>
#include <fxbench/core/detail/scratch.hpp>
#include <fxbench/explain/detail/candidates.hpp>
#include <fxbench/explain/detail/cause_words.hpp>
#include <fxbench/explain/detail/fault_tests.hpp>
#include <fxbench/explain/detail/source_cures.hpp>
#include <fxbench/spec/torch_compile.hpp>
#include <fxbench/torch/detail/modules.hpp>

namespace fxbench::detail {

/// It writes what it learns to `found` at once, so a search that is stopped keeps that.
template <class = void>
class CauseSearch {
 public:
  using Stage = Explanation::Stage;

  /// All must outlive it.
  CauseSearch(FaultTests& tests, Faulty faulty, const Inquiry& inquiry, Explanation& found)
      : tests_(&tests), faulty_(std::move(faulty)), inquiry_(&inquiry), found_(&found) {}

  /// The variant of the spec that has no fault, if there is one. `ambient` and `fullgraph` are the
  /// program's settings.
  std::optional<Variant> in_steps(const Ambient& ambient, bool fullgraph, bool is_overhead) {
    const bool slower = inquiry_->when == When::slower;
    const bool gpu = faulty_.specimen.device() != "cpu";
    candidates_ = list_steps(ambient, fullgraph);
    if (control_ != Showing::stays) {
      if (const auto cure = slower ? std::nullopt : in_the_cache()) return cure;
      found_->undecided.emplace_back(
          "all steps, since the fault does not come back when it is compiled again without "
          "Inductor's cache");
      return std::nullopt;
    }
    if (!slower) find_stage();
    std::vector<CompilerChanges> sets =
        slower ? candidates_.for_slowdown(gpu, is_overhead)
               : candidates_.for_fault(found_->stage, inquiry_->when, gpu);
    CompilerChanges hinted;
    add_hinted(hinted, faulty_.symptom.description);
    if (!hinted.empty()) sets.insert(sets.begin(), hinted);
    CompilerChanges cure = first_cure(sets);
    if (cure.empty() && !half_cure_.empty()) {
      cure = half_cure_;
      std::erase(found_->undecided, cause_words(cure));
    }
    if (found_->stage == Stage::unknown) found_->stage = last_stage(cure);
    return prescribe(cure);
  }

  /// The same for `breaks`.
  std::optional<Variant> in_settings() {
    found_->stage = Stage::dynamo;
    return prescribe(first_cure(cures_for(faulty_.symptom.events)));
  }

  /// The same among these lines, of which the first is the likeliest. Only a whole run has them.
  std::optional<Variant> in_lines(const CompilerChanges& lines, Worker& worker) {
    std::vector<CompilerChanges> sets{{lines.at(0)}};
    add_once(sets, lines);
    std::vector<FaultTest> all;
    all.reserve(sets.size());
    for (const CompilerChanges& set : sets) all.push_back(test_of(set));
    const std::optional<std::size_t> cured = first_to_show(all, Showing::gone);
    const CompilerChanges cure = cured ? fewest_of(sets[*cured]) : CompilerChanges{};
    // To leave more uncompiled is not much of a cure, and says little of the cause.
    if (constexpr std::size_t most = 3; cure.empty() || cure.size() > most) return std::nullopt;
    name_cause(cure, worker.evaluate(torch_modules().source(
                         "uncompiled", python_call("replacements", places_of(cure)))));
    return variant_for(cure);
  }

 private:
  void name_cause(const CompilerChanges& cure, const std::string& workaround) {
    found_->cause_kind = cause_of(cure[0]);
    found_->cause = cause_words(cure);
    found_->workaround = workaround;
  }

  std::optional<Variant> prescribe(const CompilerChanges& cure) {
    if (cure.empty()) return std::nullopt;
    name_cause(cure, Prescription(cure, candidates_.site()).text());
    return variant_for(cure);
  }

  /// The control does without Inductor's cache, which can serve code that was made for other
  /// values.
  std::optional<Variant> in_the_cache() {
    std::vector<FaultTest> again{{"it again, with the cache", {.base = inquiry_->spec.name}}};
    if (control_ != Showing::gone || !first_to_show(again, Showing::stays)) return std::nullopt;
    const CompilerChanges cure = first_cure(
        {{{CompilerChange::Kind::setting, "fx_graph_cache", "False", Setting::Group::inductor}}});
    if (!cure.empty()) found_->stage = Stage::inductor;
    return prescribe(cure);
  }

  /// That trial changes nothing, so it is the control for the others.
  Candidates list_steps(const Ambient& ambient, bool fullgraph) {
    // The guard on a graph's own code lets it write to the cache.
    const ScratchFolder folder(cache_parts()[0] / "steps-");
    const std::filesystem::path file = folder.path() / "steps";
    write_file(file, "");
    std::vector<std::string> given;
    for (const Setting& setting : ambient.settings) {
      if (setting.group > Setting::Group::inductor)
        given.push_back(python_list({std::string(to_string(setting.group)), setting.name}));
    }
    FaultTest listing{.title = "it again, unchanged",
                      .variant = {.base = inquiry_->spec.name,
                                  .context = torch_modules().source(
                                      "steps", "listing_steps(" + python_string(file.string()) +
                                                   ", [" + join(given, ", ") + "])")}};
    const AnySpec& spec = inquiry_->spec;
    // A backend must import Inductor's entry point while that is watched.
    if (!spec.backend_file.empty()) tests_->experiments().start_afresh();
    tests_->run(faulty_, listing);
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
    if (fullgraph) site.arguments += ", fullgraph=True";
    return {read_file(file), site};
  }

  std::optional<std::size_t> first_to_show(std::vector<FaultTest>& all, Showing wanted) {
    return tests_->first_to_show(faulty_, all, wanted);
  }

  FaultTest with_backend(const std::string& backend) const {
    const SpecOptions options{{"backend", backend}};
    return {"the backend " + backend,
            {faulty_.is_graph() ? TorchCompileSpec::to_source(options)
                                : TorchCompileSpec::to_callable_source(options)}};
  }

  /// Each of these backends adds one stage to the one before it.
  void find_stage() {
    constexpr std::array stages{Stage::dynamo, Stage::aot_autograd, Stage::decompositions};
    constexpr std::array titles{"Dynamo", "AOTAutograd", "decompositions and the partitioner"};
    std::vector<FaultTest> rungs{with_backend("eager"), with_backend("aot_eager"),
                                 with_backend("aot_eager_decomp_partition")};
    const std::optional<std::size_t> first = first_to_show(rungs, Showing::stays);
    if (first) found_->stage = stages.at(*first);
    stage_in_doubt_ = rungs.back().showing == Showing::other;
    for (std::size_t i = 0; i < first.value_or(rungs.size()); ++i)
      (rungs[i].showing == Showing::gone ? found_->ruled_out : found_->undecided)
          .emplace_back(titles.at(i));
  }

  /// For a slowdown, or a fault that none of those backends shows.
  Stage last_stage(const CompilerChanges& cure) {
    const bool slower = inquiry_->when == When::slower;
    if (!slower && stage_in_doubt_) return Stage::unknown;
    if (slower && !cure.empty()) {
      if (cure[0].kind == CompilerChange::Kind::decomposition) return Stage::decompositions;
      if (cure[0].group == Setting::Group::functorch) return Stage::aot_autograd;
      return cure[0].group == Setting::Group::inductor ? Stage::inductor : Stage::dynamo;
    }
    const bool is_users = !inquiry_->spec.backend_file.empty();
    if (slower && !is_users) return Stage::unknown;
    if (!candidates_.reached_inductor())
      return inquiry_->spec.is_eager ? Stage::unknown : Stage::backend;
    if (slower) return Stage::unknown;
    if (!cure.empty() || !is_users) return Stage::inductor;
    std::vector<FaultTest> plain{with_backend("inductor")};
    first_to_show(plain, Showing::stays);
    if (plain[0].showing == Showing::other) return Stage::unknown;
    return plain[0].showing == Showing::stays ? Stage::inductor : Stage::backend;
  }

  [[nodiscard]] Variant variant_for(const CompilerChanges& changes) const {
    return {
        .base = inquiry_->spec.name,
        .context = changes.at(0).kind == CompilerChange::Kind::uncompiled
                       ? torch_modules().source(
                             "uncompiled", python_call("with_lines_uncompiled", places_of(changes)))
                       : Prescription(changes, candidates_.site()).context()};
  }

  [[nodiscard]] FaultTest test_of(const CompilerChanges& changes) const {
    return {"a change to " + cause_words(changes), variant_for(changes)};
  }

  /// Some steps are required, so a set that brings a new error is tried again in halves.
  CompilerChanges first_cure(const std::vector<CompilerChanges>& sets) {
    std::vector<FaultTest> all;
    all.reserve(sets.size());
    for (const CompilerChanges& set : sets) all.push_back(test_of(set));
    const std::optional<std::size_t> cured = first_to_show(all, Showing::gone);
    for (std::size_t i = 0; i < cured.value_or(sets.size()); ++i) {
      const CompilerChanges& set = sets[i];
      // A failure may have hidden a mismatch.
      if (inquiry_->when == When::fails && set.size() == 1 && half_cure_.empty() &&
          all[i].record.status == Status::mismatch)
        half_cure_ = set;
      if (all[i].showing == Showing::stays || set.size() == 1) {
        (all[i].showing == Showing::stays ? found_->ruled_out : found_->undecided)
            .push_back(cause_words(set));
        continue;
      }
      const auto middle = set.begin() + std::ssize(set) / 2;
      if (CompilerChanges cure = first_cure({{set.begin(), middle}, {middle, set.end()}});
          !cure.empty())
        return cure;
    }
    return cured ? fewest_of(sets[*cured]) : CompilerChanges{};
  }

  /// `cure` works as a whole.
  CompilerChanges fewest_of(const CompilerChanges& cure) {
    const auto chosen = [&](const Items& items) {
      CompilerChanges some;
      for (const std::size_t item : items) some.push_back(cure[item]);
      return some;
    };
    std::deque<FaultTest> made;
    return chosen(
        tests_->experiments().fewest_of(faulty_.specimen, cure.size(), [&](const Items& items) {
          made.push_back(test_of(chosen(items)));
          return tests_->experiment(faulty_, made.back(), Showing::gone);
        }));
  }

  FaultTests* tests_;
  Faulty faulty_;
  const Inquiry* inquiry_;
  Explanation* found_;
  bool stage_in_doubt_ = false;  ///< The last backend before Inductor went wrong otherwise.
  CompilerChanges half_cure_;
  Showing control_ = Showing::other;
  Candidates candidates_{"", {}};
};

}  // namespace fxbench::detail
