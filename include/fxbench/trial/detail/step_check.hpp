// The check of a script's steps: it moves the sides' tensors to a worker, and asks that to judge.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include <fxbench/core/lazy.hpp>
#include <fxbench/subject/detail/rounding.hpp>
#include <fxbench/trial/detail/script_side.hpp>
#include <fxbench/trial/detail/worker.hpp>

namespace fxbench::detail {

/// The script's own side runs freely, and each other makes a step from that one's state. A twin and
/// a shaken run live only if a step needs them, or is likely to.
class StepCheck {
 public:
  /// With `apart`, one run lives at a time, and only the first step is judged. `plan` and `own`
  /// must outlive it.
  StepCheck(const ScriptPlan& plan, const ScriptSide& own, WorkerOptions worker, bool apart,
            std::function<void(const std::string&)> say)
      : plan_(&plan), own_(&own), worker_(std::move(worker)), apart_(apart), say_(std::move(say)) {
    worker_.start();  // So that it is ready when the first step ends.
  }

  /// Whether it has anything to learn from that step.
  [[nodiscard]] bool wants(std::int64_t step) const { return is_open_ && (step == 1 || !apart_); }

  [[nodiscard]] const Judgement& result() const { return result_; }

  /// From eager's first record. What step 1 is all but sure to need can start while the own side
  /// compiles.
  FXBENCH_LAZY void anticipate(const StepRecord& eager) {
    if (eager.draws && plan_->spec.eager_random) start_helper(Role::twin, eager.roundoff, false);
    if (is_coarse(eager.roundoff)) start_helper(Role::shaken, eager.roundoff, false);
  }

  /// From a side that has just ended a step.
  FXBENCH_LAZY void take(ScriptSide& side) {
    if (!wants(side.steps())) return;
    records_[side.role()] = side.records();
    for (const StepRecord& one : side.records()) {
      lending([&](bool lends) {
        store(one.rank, "take", name_of(side.role()),
              side.ask(one.rank, python_call("side.pack", lends && !apart_)), apart_);
      });
    }
  }

  /// Has a side other than the script's own go on to the end of `step`. False if it ends before.
  FXBENCH_LAZY bool bring_to(ScriptSide& side, std::int64_t step) {
    while (side.steps() < step) {
      for (const StepRecord& one : side.records()) {
        if (side.steps() + 1 < step || !wants(step)) break;
        const std::string path = side.folder() / ("start" + std::to_string(one.rank));
        lending([&](bool lends) {
          const bool gradients = side.role() == Role::eager;
          side.ask(one.rank, python_call("side.follow",
                                         store(one.rank, "pack_start", gradients, lends, path)));
        });
      }
      if (!side.advance()) return false;
    }
    return true;
  }

  /// Once that step of the own side and of eager have been taken.
  FXBENCH_LAZY void judge(std::int64_t step) {
    const std::size_t ranks = records_.at(Role::own).size();
    for (std::size_t rank = 0; rank < ranks && is_open_; ++rank) {
      Judgement found = judge_rank(step, rank);
      if (found.mismatch) {
        found.mismatch->reason.insert(
            0, "in step " + std::to_string(step) + ", " +
                   (ranks > 1 ? "on rank " + std::to_string(rank) + ", " : ""));
        is_open_ = false;
      }
      result_.add_step(std::move(found));
    }
    // One that was not needed after all may still be at work, and would disturb the timing.
    std::erase_if(helpers_, [&](const auto& entry) { return !helped_.contains(entry.first); });
  }

  void doubt(const std::string& why) { result_.lower(Phase::forward, Checked::partly, why); }

 private:
  template <class... Arguments>
  std::string store(std::int64_t rank, const std::string& method, const Arguments&... arguments) {
    const std::string call =
        python_call("step_stores[" + std::to_string(rank) + "]." + method, arguments...);
    return decoded<std::string>(ask_worker(Verb::store_step, call));
  }

  /// It may well fail for lack of memory, which the runs leave it more of when they are apart.
  Json ask_worker(Verb verb, const Json& argument) {
    try {
      return worker_.ask(verb, {argument});
    } catch (const Error& error) {
      throw SideEnded(std::nullopt, error.what());
    }
  }

  /// Some sandboxes keep one process out of another's memory on a GPU.
  void lending(const std::function<void(bool)>& hand_over) {
    try {
      hand_over(lends_);
    } catch (const Error& error) {
      if (!std::exchange(lends_, false) || !worker_.running()) throw;
      hand_over(false);
    }
  }

  void start_helper(Role role, double roundoff, bool quietly) {
    std::unique_ptr<ScriptSide>& side = helpers_[role];
    if (side) return;
    if (!quietly) {
      say_(role == Role::twin ? "running it again, compiled to draw eager's random numbers"
                              : "running it again with other rounding errors, to set the limits");
    }
    side =
        std::make_unique<ScriptSide>(*plan_, role, own_, /*is_silent=*/true, jitter_for(roundoff));
  }

  /// Its record of that step, from a new run if it is `anew`. Null if it could not make it.
  FXBENCH_LAZY const StepRecord* from_helper(Role role, std::int64_t step, std::size_t rank,
                                             bool anew = false) {
    if (std::exchange(helped_[role], step) != step || anew) {
      records_.erase(role);
      std::unique_ptr<ScriptSide>& side = helpers_[role];
      if (anew) side.reset();
      try {
        if (anew) say_("running it again, to see whether a difference repeats");
        start_helper(role, records_.at(Role::eager)[0].roundoff, anew);
        if (bring_to(*side, step)) take(*side);
      } catch (const SideEnded&) {
        if (!apart_ && !anew) throw;
      }
      if (apart_) side.reset();
    }
    return records_.contains(role) ? &records_.at(role).at(rank) : nullptr;
  }

  static bool losses_differ(const StepRecord& a, const StepRecord& b, double share) {
    return a.loss && b.loss && std::abs(*a.loss - *b.loss) > share * std::abs(*a.loss);
  }

  static bool are_alike(const std::vector<double>& a, const std::vector<double>& b) {
    double gap = 0;
    double size = 0;
    for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
      gap = std::hypot(gap, a[i] - b[i]);
      size = std::hypot(size, a[i]);
    }
    return a.size() == b.size() && gap <= size / 10;
  }

  /// Nobody is to blame, and later steps would fare no better.
  Judgement give_up(std::int64_t step, const std::string& why) {
    is_open_ = false;
    Judgement found{.checked = {.forward = true, .vacuous = step == 1}};
    found.lower(Phase::forward, Checked::partly,
                why + ", so nothing was compared from step " + std::to_string(step) + " on");
    return found;
  }

  /// For a first step that two versions made from other weights. The later ones begin with this
  /// version's buffers, which would hide a changed constant.
  FXBENCH_LAZY Judgement judge_other_start(const StepRecord& own, const StepRecord& other) {
    const auto first_lone = [](const StepRecord& one, const StepRecord& among) {
      for (const Versioned& constant : one.constants) {
        const auto is_it = [&](const Versioned& v) { return v.version == constant.version; };
        if (std::ranges::none_of(among.constants, is_it)) return constant.name;
      }
      return std::string();
    };
    Judgement found{.checked = {.forward = true}};
    const std::string name = first_lone(own, other);
    const std::string why = "it starts from other weights than " + plan_->other->label;
    if (!name.empty() && !first_lone(other, own).empty()) {
      found.mismatch = {.reason = "the constant " + name + " has changed", .tensor = name};
    } else if (own.frozen != other.frozen) {
      return give_up(1, why + ", frozen ones too");
    } else {
      found.lower(Phase::forward, Checked::partly, why + ", so step 1 was not compared");
    }
    return found;
  }

  FXBENCH_LAZY Judgement judge_rank(std::int64_t step, std::size_t rank) {
    const StepRecord own = records_.at(Role::own).at(rank);
    const StepRecord eager = records_.at(Role::eager).at(rank);
    if (step == 1 && eager.began_apart && plan_->other) return judge_other_start(own, eager);
    const std::string other_batches =
        "its batches differ from run to run, or something else that its loss depends on, in spite "
        "of the same seeds";
    StepQuestion question{.rank = own.rank, .roundoff = eager.roundoff};
    const auto ask = [&] {
      auto found = decoded<Judgement>(ask_worker(Verb::judge_step, encode(question)));
      if (!eager.uncompared.empty()) found.lower(Phase::forward, Checked::partly, eager.uncompared);
      if (question.role == Role::twin)
        found.notes.emplace_back(
            "it draws other random numbers than eager, so a twin that draws eager's stood in");
      if (question.role == Role::eager) {
        found.other_stream = {Phase::forward};
        found.doubt_other_stream();
      }
      question.random = false;
      return found;
    };
    const auto is_plain = [](const Judgement& found) { return !found.mismatch && !found.widened; };
    const StepRecord* judged = &own;
    // A GPU's generator only counts its draws, so equal states there prove little.
    if (own.generators != eager.generators || (eager.draws && own.device != "cpu")) {
      if (own.generators == eager.generators && !helped_.contains(Role::twin)) {
        if (Judgement found = ask(); is_plain(found)) return found;
      }
      judged = plan_->spec.eager_random ? from_helper(Role::twin, step, rank) : nullptr;
      if (judged == nullptr || judged->generators != eager.generators) judged = &eager;
      question.role = judged == &eager ? Role::eager : Role::twin;
      question.random = true;
    }
    if (judged->batch != eager.batch) return give_up(step, other_batches);
    Judgement found = ask();
    if (is_plain(found) || (found.mismatch && found.mismatch->limit == Distance{})) return found;
    const StepRecord* shaken = from_helper(Role::shaken, step, rank);
    if (shaken == nullptr)
      return give_up(step, "a further run, to show what rounding can do, has failed");
    if (shaken->batch != eager.batch || !are_alike(eager.inputs, shaken->inputs) ||
        losses_differ(eager, *shaken, 0.1))
      return give_up(step, other_batches);
    question.shaken = true;
    found = ask();
    const StepRecord first = *judged;
    // Something unseeded may have changed this step in that run alone, as rare augmentation does.
    const double t = relative_tolerance(eager.roundoff);
    if (!found.mismatch || judged == &eager || !losses_differ(eager, first, t)) return found;
    helpers_.erase(Role::shaken);
    const StepRecord* again = from_helper(question.role == Role::own ? Role::again : Role::twin,
                                          step, rank, /*anew=*/true);
    return again != nullptr && losses_differ(first, *again, t) ? give_up(step, other_batches)
                                                               : found;
  }

  const ScriptPlan* plan_;
  const ScriptSide* own_;
  Worker worker_;
  bool apart_;
  std::function<void(const std::string&)> say_;
  bool lends_ = true;
  bool is_open_ = true;
  Judgement result_{.checked = {.forward = true}};
  std::map<Role, std::vector<StepRecord>> records_;
  std::map<Role, std::unique_ptr<ScriptSide>> helpers_;
  std::map<Role, std::int64_t> helped_;  ///< The last step that each was asked for.
};

}  // namespace fxbench::detail
