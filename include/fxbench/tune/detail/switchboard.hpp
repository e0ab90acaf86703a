// The switches that fit one program, and the sets that can be made of them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/search/detail/prescription.hpp>
#include <fxbench/search/detail/shrink.hpp>
#include <fxbench/torch/detail/hints.hpp>
#include <fxbench/torch/detail/known_switches.hpp>
#include <fxbench/tune/detail/traits.hpp>
#include <fxbench/tune/options.hpp>

namespace fxbench::detail {

inline Switch eager_switch() {
  return {.name = "eager", .change = {CompilerChange::Kind::eager}, .family = "scope"};
}

/// Throws InputError.
FXBENCH_LAZY void validate_switches(const TuneOptions& options) {
  std::vector<Switch> known = known_switches(false, "");
  known.insert(known.begin(), eager_switch());
  std::vector<std::string> names;
  for (const Switch& one : known) add_once(names, one.name);
  for (const std::string& name : options.only) {
    if (std::find(names.begin(), names.end(), name) == names.end())
      throw InputError("there is no switch " + python_string(name) + "; the choices are " +
                       join(names, ", "));
    if (named(known, name, "switch").roundoff > 0 && !options.lossy)
      throw InputError("the switch " + name + " changes the numbers, so it needs --lossy");
  }
  for (const Switch& own : options.switches) {
    if (own.name.empty()) throw InputError("a switch needs a name");
    if (std::find(names.begin(), names.end(), own.name) != names.end())
      throw InputError("there is a switch " + python_string(own.name) + " already");
    if (!(own.roundoff >= 0 && own.roundoff < 1))
      throw InputError("the roundoff of " + own.name + " must be from 0 to below 1");
    names.push_back(own.name);
  }
}

/// A set holds the places of its switches, in order. The empty one is plain torch.compile.
template <class = void>
class Switchboard {
 public:
  static constexpr std::size_t eager = 0;

  Switchboard(const Gathered& all, const TuneOptions& options)
      : as_written_(all.targets.at(0).as_written),
        own_(options.switches.size()),
        all_{eager_switch()} {
    all_.insert(all_.end(), options.switches.begin(), options.switches.end());
    const PlannedRun& run = all.runs.at(0);
    const std::vector<std::string>& only = options.only;
    for (Switch& one : known_switches(run.device != "cpu", run.facts.blocks.value_or(""))) {
      if (!only.empty()) {
        if (std::find(only.begin(), only.end(), one.name) == only.end()) continue;
        std::erase_if(one.needs, [](Trait need) { return need >= Trait::host_bound; });
      }
      if (!is_set_in(all.graphs, one.change)) all_.push_back(one);
    }
    CompilerChanges hinted;
    for (const DynamoEvent& event : all.targets[0].events) add_hinted(hinted, event.hint);
    for (const CompilerChange& change : hinted) {
      const auto is_it = [&](const Switch& one) { return one.change.name == change.name; };
      if (only.empty() && std::none_of(all_.begin(), all_.end(), is_it))
        all_.push_back({change.name, change});
    }
  }

  [[nodiscard]] const Switch& at(std::size_t place) const { return all_.at(place); }

  [[nodiscard]] bool is_own(std::size_t place) const { return place > eager && place <= own_; }

  [[nodiscard]] std::vector<std::string> names(const Items& set) const {
    std::vector<std::string> found;
    for (const std::size_t place : set) found.push_back(at(place).name);
    return found;
  }

  [[nodiscard]] Prescription prescription(const Items& set) const {
    CompilerChanges changes;
    for (const std::size_t place : set) changes.push_back(at(place).change);
    return {changes, {.takes_options = !as_written_}};
  }

  /// That of its coarsest switch. Zero unless it is lossy.
  [[nodiscard]] double roundoff(const Items& set) const {
    double most = 0;
    for (const std::size_t place : set) most = std::max(most, at(place).roundoff);
    return most;
  }

  static bool is_eager(const Items& set) { return !set.empty() && set[0] == eager; }

  /// `set` with those of `more` that go with it.
  [[nodiscard]] Items joined(Items set, const Items& more) const {
    for (const std::size_t place : more) {
      const Switch& one = at(place);
      const auto clashes = [&](std::size_t other) {
        return other == place || (!one.family.empty() && at(other).family == one.family);
      };
      const bool needs_compiler = one.change.kind != CompilerChange::Kind::lines &&
                                  one.change.kind != CompilerChange::Kind::wrapper;
      if (std::none_of(set.begin(), set.end(), clashes) && !(is_eager(set) && needs_compiler))
        set.insert(std::upper_bound(set.begin(), set.end(), place), place);
    }
    return set;
  }

  /// Without eager.
  [[nodiscard]] Items called_for(const Traits& traits, bool lossy) const {
    Items found;
    for (std::size_t place = eager + 1; place < all_.size(); ++place) {
      const std::vector<Trait>& needs = at(place).needs;
      if ((lossy || at(place).roundoff == 0) &&
          std::all_of(needs.begin(), needs.end(), [&](Trait one) { return traits.contains(one); }))
        found.push_back(place);
    }
    return found;
  }

  /// Every set of these that is not empty, the small ones first.
  [[nodiscard]] std::vector<Items> combinations(const Items& places) const {
    std::vector<Items> sets(1);
    for (const std::size_t place : places) {
      for (std::size_t i = 0, count = sets.size(); i < count; ++i) {
        if (Items more = joined(sets[i], {place}); more != sets[i]) sets.push_back(more);
      }
      if (constexpr std::size_t most = 4096; sets.size() > most)
        throw InputError("there are too many combinations to try; name some switches with --only");
    }
    sort_stably(sets, [](const Items& a, const Items& b) { return a.size() < b.size(); });
    return {sets.begin() + 1, sets.end()};
  }

 private:
  /// What the program has chosen itself stays as it is.
  static bool is_set_in(const std::vector<Graph>& graphs, const CompilerChange& change) {
    for (const Graph& graph : graphs) {
      for (const Setting& setting : graph.ambient.settings) {
        const bool in_vain = change.is_global && setting.group == Setting::Group::options;
        if (change.kind == CompilerChange::Kind::setting && setting.name == change.name && !in_vain)
          return true;
      }
    }
    return false;
  }

  bool as_written_;
  std::size_t own_;  ///< How many the user gave. They come after eager.
  std::vector<Switch> all_;
};

}  // namespace fxbench::detail
