// Judges the steps of a script, from the tensors that its sides have handed to a worker.
#pragma once

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/check/detail/expectation.hpp>
#include <fxbench/check/detail/step_question.hpp>
#include <fxbench/subject/detail/modules.hpp>
#include <fxbench/subject/detail/target_records.hpp>

namespace fxbench::detail {

struct StepNames {
  std::vector<std::string> outputs{};
  std::vector<std::string> gradients{};
  std::vector<std::string> buffers{};
  std::vector<std::string> moments{};
  std::vector<std::string> weights{};
  /// Outputs that only one side has. A framework may compile in a way that hides a call's result.
  std::vector<std::string> lone{};
};

}  // namespace fxbench::detail

FXBENCH_DETAIL_FIELDS(fxbench::detail::StepNames, outputs, gradients, buffers, moments, weights,
                      lone);

namespace fxbench::detail {

/// A template, so that only the units that make one pay to compile it.
template <class = void>
class StepJudge {
 public:
  explicit StepJudge(CheckTolerance tolerance) : tolerance_(tolerance) {}

  /// Where `step_stores` is.
  [[nodiscard]] const python::Namespace& scope() const { return *scope_; }

  Judgement judge(const StepQuestion& question) {
    const std::string store = "step_stores[" + std::to_string(question.rank) + "].";
    const auto names =
        record_from<StepNames>(scope_->call(store + "names", name_of(question.role)).str());
    const auto outcome = [&](const std::string& forward, const std::string& update) {
      Outcome made = named_outcome(names);
      made[Group::output] = tensors_of(scope_->call(store + "outputs", forward, update));
      made[Group::input] = tensors_of(scope_->call(store + "weights", update));
      made.before = tensors_of(scope_->call(store + "weights", ""));
      made.roundoff = question.roundoff;
      made.is_shaken = forward == "shaken";
      return made;
    };
    const Outcome eager = outcome("eager", "eager");
    if (eager[Group::output].empty() && eager[Group::input].empty()) {
      Judgement nothing{.checked = {.forward = true, .vacuous = true}};
      nothing.lower(Phase::forward, Checked::partly, "its steps return and train no tensor");
      return nothing;
    }
    if (question.random) {
      if (auto other = add_to_law(question.rank, outcome("own", "own"), eager, names))
        return {.mismatch = std::move(other), .checked = {.forward = true}};
    }
    Exact shaken;
    if (question.shaken) {
      shaken = [&](double /*jitter*/, bool /*narrow_draws*/) {
        return outcome("shaken", "shaken");
      };
      find_clocks(shaken(0, false), eager);
    }
    Outcome own = outcome(name_of(question.role), "own");
    std::string clock;
    for (std::size_t i = 0; i < names.outputs.size(); ++i) {
      if (!clocks_.contains(names.outputs[i])) continue;
      own[Group::output][i] = eager[Group::output][i];
      clock = names.outputs[i];
    }
    Judgement found =
        BasicExpectation<>(eager, {}, shaken, tolerance_).judge(own, {.aliasing = false});
    if (!clock.empty())
      found.lower(Phase::forward, Checked::partly,
                  "eager does not repeat " + clock + ", so it was not compared");
    if (!names.lone.empty())
      found.lower(Phase::forward, Checked::partly,
                  "only one side has " + names.lone[0] + ", so it was not compared");
    std::erase_if(found.notes,
                  [](const std::string& note) { return note.starts_with("no float64"); });
    return found;
  }

 private:
  struct Law {
    Draws own{};
    Draws eager{};
    double size = 0;  ///< The largest RMS of eager's.
  };

  static Outcome named_outcome(const StepNames& names) {
    Outcome made;
    std::vector<std::string>& outputs = made.names[Group::output];
    for (const auto* group : {&names.outputs, &names.gradients, &names.buffers, &names.moments})
      outputs.insert(outputs.end(), group->begin(), group->end());
    made.names[Group::input] = names.weights;
    made.layouts[Group::output].resize(outputs.size());
    made.layouts[Group::input].resize(names.weights.size());
    made.weights.resize(names.weights.size());
    std::iota(made.weights.begin(), made.weights.end(), 0);
    made.state = outputs.size() - names.outputs.size();
    made.inner_gradients = names.gradients.size();
    return made;
  }

  /// Notes the single numbers in a step's result that differ by more than rounding could make them.
  void find_clocks(const Outcome& shaken, const Outcome& eager) {
    const double share = std::clamp(10 * relative_tolerance(eager.roundoff), 1e-3, 0.02);
    for (std::size_t i = 0; i + eager.state < eager[Group::output].size(); ++i) {
      const at::Tensor& first = eager[Group::output][i];
      const at::Tensor& other = shaken[Group::output][i];
      const std::string& name = eager.names[Group::output][i];
      if (name == "loss" || first.numel() != 1 || other.sizes() != first.sizes()) continue;
      const Difference found = difference(other, first);
      if (found.error.max > (first.is_floating_point() ? share * found.scale.max : 0))
        clocks_.insert(name);
    }
  }

  /// The steps stand in for seeds. Gives the first tensor whose statistics are not eager's by now.
  std::optional<Mismatch> add_to_law(std::int64_t rank, const Outcome& own, const Outcome& eager,
                                     const StepNames& names) {
    constexpr std::size_t least_steps = 8;
    const std::size_t count = names.outputs.size() + names.gradients.size();
    Readback statistics;
    for (std::size_t i = 0; i < count; ++i) {
      const at::Tensor none = eager[Group::output][i].new_zeros({});
      for (const at::Tensor& tensor : {own[Group::output][i], eager[Group::output][i]})
        statistics.add(i, statistics_of(tensor.defined() ? tensor : none, none).cpu());
    }
    const auto rows = statistics.read(count);
    double largest = 0;
    for (std::size_t i = names.outputs.size(); i < count; ++i)
      largest = std::max(largest, rows[i][1][2]);
    for (std::size_t i = 0; i < count; ++i) {
      if (i < names.outputs.size() && names.outputs[i] != "loss") continue;  // It may be a clock's.
      const Place place{Group::output, i};
      if (rows[i][0][0] > 0 && rows[i][1][0] == 0)
        return mismatch_at(eager, place, "holds NaN, and eager's does not");
      Law& law = laws_[{rank, eager.label(place)}];
      law.own.push_back(rows[i][0]);
      law.eager.push_back(rows[i][1]);
      law.size = std::max(law.size, rows[i][1][2]);
      if (law.own.size() < least_steps) continue;
      const double bias = eager.is_gradient(place) && is_coarse(eager.roundoff) ? most_bias : 0;
      const Distance margin{.rms = (0.1 + bias) * law.size + largest / 100, .mean = 1};
      if (const std::string flaw = departure(law.own, law.eager, margin, 7); !flaw.empty())
        return mismatch_at(eager, place, boost::replace_all_copy(flaw, " seeds", " steps"),
                           Flaw::distribution);
    }
    return std::nullopt;
  }

  CheckTolerance tolerance_;
  std::shared_ptr<const python::Namespace> scope_ =
      python::owned(python::Namespace(subject_modules().source("step_store")));
  std::set<std::string> clocks_;
  std::map<std::pair<std::int64_t, std::string>, Law> laws_;
};

}  // namespace fxbench::detail
