// The one search over changes: it holds their trials side by side, and drops those not needed.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <numeric>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/run/detail/parallel.hpp>
#include <fxbench/run/detail/target_progress.hpp>
#include <fxbench/search/detail/shrink.hpp>
#include <fxbench/search/detail/side_by_side.hpp>
#include <fxbench/search/detail/stop.hpp>
#include <fxbench/subject/detail/attempt.hpp>

namespace fxbench::detail {

/// A graph, or else a whole run.
struct Specimen {
  const Graph* graph = nullptr;
  const PlannedRun* run = nullptr;

  [[nodiscard]] const std::string& name() const {
    return graph != nullptr ? graph->name : run->target.name;
  }
  [[nodiscard]] std::string device() const {
    return graph != nullptr ? device_of(*graph) : run->device;
  }

  /// For eager's results, the check, and three compilations.
  [[nodiscard]] double bytes() const {
    return 3 * (graph != nullptr ? working_bytes(*graph) : run->facts.working_bytes);
  }

  FXBENCH_LAZY std::unique_ptr<Venue> venue(Worker& worker) const {
    return graph != nullptr ? in_worker(worker, *graph) : run->venue(worker, worker.machine(), 3);
  }
};

/// One trial of some changes. Its steps come in this order, until one throws.
struct Experiment {
  using Step = std::function<void(Trial&)>;

  std::vector<Entrant> sides{};
  TrialOptions options{};
  std::optional<Source> set_up{};  ///< For its worker.
  Step compile{};                  ///< Beside those of others.
  Step time{};                     ///< While nothing else runs.
  Step check{};                    ///< Beside those of others. It may be empty.
  /// Hears what a step threw, if any did. Gives whether the experiment shows what was sought.
  std::function<bool(const std::optional<Problem>&)> end{};
};

/// A trial leaves no change behind in its worker, so that serves until it crashes.
class Experiments {
 public:
  /// The pool must outlive it. No experiment starts after `deadline`, or once `stop` is set.
  Experiments(Pool& pool, Seconds deadline, const std::atomic<bool>* stop)
      : pool_(&pool), deadline_(deadline), stop_(stop) {}

  /// It is asked when `stop` has cut some compilations short. If it has cleared that flag, those
  /// that were done are still timed and checked, and only then does the search end.
  std::function<bool()> reprieve{};

  void start_afresh() { retire_all(*pool_); }

  /// How many can run at once.
  FXBENCH_LAZY [[nodiscard]] std::size_t room(const Specimen& specimen) const {
    return side_by_side(*pool_, specimen.device(), specimen.bytes());
  }

  FXBENCH_LAZY void run_all(const Specimen& specimen, const std::vector<Experiment>& all) {
    run(specimen, all, /*until_found=*/false);
  }

  /// Runs them in their order, as many at once as fit, until one holds. Gives its place.
  FXBENCH_LAZY std::optional<std::size_t> first_that_holds(const Specimen& specimen,
                                                           const std::vector<Experiment>& all) {
    return run(specimen, all, /*until_found=*/true);
  }

  /// All `count` changes hold together. Gives some that do, of which none can be dropped.
  FXBENCH_LAZY Items fewest_of(const Specimen& specimen, std::size_t count,
                               const std::function<Experiment(const Items&)>& experiment_on) {
    std::set<Items> failed;
    const auto first_of = [&](std::vector<Items> sets) -> std::optional<Items> {
      std::erase_if(sets, [&](const Items& set) { return failed.contains(set); });
      std::vector<Experiment> all;
      all.reserve(sets.size());
      for (const Items& set : sets) all.push_back(experiment_on(set));
      const std::optional<std::size_t> first = first_that_holds(specimen, all);
      for (std::size_t i = 0; i < first.value_or(sets.size()); ++i) failed.insert(sets[i]);
      return first ? std::optional(sets[*first]) : std::nullopt;
    };
    Items left(count);
    std::iota(left.begin(), left.end(), 0);
    // Up to here, leaving out each in turn takes no more trials than halving.
    constexpr std::size_t few = 4;
    if (count > few) {
      std::vector<Items> singles;
      for (const std::size_t item : left) singles.push_back({item});
      if (const auto one = count <= room(specimen) ? first_of(singles) : std::nullopt) return *one;
      const auto test = [&](const Items& items) {
        return first_of({items}) ? std::optional(1.0) : std::nullopt;
      };
      return Shrinker(count, test, [](const Items&) {}).run();
    }
    while (left.size() > 1) {
      std::vector<Items> smaller;
      for (auto item = left.rbegin(); item != left.rend(); ++item)
        std::erase(smaller.emplace_back(left), *item);
      const std::optional<Items> found = first_of(smaller);
      if (!found) break;
      left = *found;
    }
    return left;
  }

 private:
  FXBENCH_LAZY std::optional<std::size_t> run(const Specimen& specimen,
                                              std::span<const Experiment> all, bool until_found) {
    std::set<std::size_t> held;
    for (std::size_t first = 0; first < all.size() && (held.empty() || !until_found);) {
      const std::size_t count = std::min(room(specimen), all.size() - first);
      for (const std::size_t i : run_together(specimen, all.subspan(first, count)))
        held.insert(first + i);
      first += count;
    }
    return held.empty() ? std::nullopt : std::optional(*held.begin());
  }

  /// Gives the places of those that hold.
  FXBENCH_LAZY Items run_together(const Specimen& specimen, std::span<const Experiment> all) {
    if (stop_ != nullptr && stop_->load()) throw Interrupted{};
    if (now() > deadline_) throw OutOfTime{};
    std::vector<std::optional<Trial>> trials(all.size());
    std::vector<std::optional<Problem>> problems(all.size());
    const auto take = [&](std::size_t i, const Experiment::Step& step) {
      if (!problems[i] && step) problems[i] = attempt([&] { step(*trials[i]); });
    };
    std::atomic<std::size_t> late = 0;
    in_parallel(all.size(), [&](std::size_t i) {
      try {
        problems[i] = attempt([&] {
          Worker& worker = pool_->workers[i];
          worker.evaluate({.imports = {"import torch"}, .call = "torch.compiler.reset()"});
          if (all[i].set_up) worker.evaluate(*all[i].set_up);
          trials[i].emplace(specimen.venue(worker), all[i].sides, all[i].options);
        });
        take(i, all[i].compile);
      } catch (const Interrupted&) {
        ++late;
        problems[i] = {Status::skipped, "it was still compiling when the time ran out"};
      }
    });
    if (late > 0 && !(late < all.size() && reprieve && reprieve())) throw Interrupted{};
    for (std::size_t i = 0; i < all.size(); ++i) take(i, all[i].time);
    Items held;
    std::mutex ending;
    in_parallel(all.size(), [&](std::size_t i) {
      take(i, all[i].check);
      {
        const std::scoped_lock lock(ending);
        if (all[i].end(problems[i])) held.push_back(i);
      }
      if (trials[i]) attempt([&] { trials[i]->release(); });
    });
    if (late > 0) throw OutOfTime{};
    return held;
  }

  Pool* pool_;
  Seconds deadline_;
  const std::atomic<bool>* stop_;
};

}  // namespace fxbench::detail
