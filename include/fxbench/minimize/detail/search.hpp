// Shrinks a graph while a fault stays, keeping the best graph and its script on disk.
#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/graph/summary.hpp>
#include <fxbench/minimize/detail/fault.hpp>
#include <fxbench/minimize/detail/smaller_sizes.hpp>
#include <fxbench/minimize/options.hpp>
#include <fxbench/repro/detail/script.hpp>
#include <fxbench/run/detail/values_workspace.hpp>
#include <fxbench/search/detail/shrink.hpp>
#include <fxbench/search/detail/stop.hpp>
#include <fxbench/subject/detail/attempt.hpp>

namespace fxbench::detail {

class Search {
 public:
  using Observe = std::function<Observation(const Graph&)>;
  using Judge = std::function<std::optional<Symptom>(const Graph&)>;

  /// `script` has the policies' sources, or is empty if one of them has none.
  FXBENCH_LAZY Search(const Graph& graph, std::optional<Script> script,
                      const MinimizeOptions& options)
      : options_(options), script_(std::move(script)), deadline_(now() + options.budget) {
    validate(graph);
    if (!(options.keep > 0 && options.keep <= 1))
      throw InputError("keep must be above 0 and at most 1");
    best_.graph.name = graph.name + "_min";
    best_.operators_before = count_operators(graph);
    if (options.output.empty()) return;
    best_.file = options.output / (best_.graph.name + ".json");
    refuse_existing(best_.file, options.overwrite);
    if (script_)
      refuse_existing(options.output / script_name(best_.graph.name, *script_), options.overwrite);
  }

  /// Takes `graph` as the best so far, and saves it.
  FXBENCH_LAZY void keep(Graph graph, const Symptom& symptom, const std::string& parent) {
    graph.name = best_.graph.name;
    graph.parent = parent;
    graph.split_reason = "minimised";
    best_.graph = std::move(graph);
    symptom_ = symptom;
    best_.description = symptom.description;
    best_.notes = symptom.notes;
    best_.operators = count_operators(best_.graph);
    if (options_.output.empty()) return;
    save_graph(best_.graph, best_.file, Overwrite::yes);
    if (const std::string values = place_values(best_.graph, options_.output); !values.empty())
      best_.graph.values_file = std::filesystem::absolute(options_.output / values);
    if (!script_) return;
    Script script = *script_;
    script.remarks = {"Recorded fault: " + symptom.description};
    script.remarks.insert(script.remarks.end(), symptom.notes.begin(), symptom.notes.end());
    script.mismatch = symptom.mismatch;
    if (symptom.source) script.spec.source = *symptom.source;
    if (symptom.timed_out) script.timeout = options_.timeout;
    if (script.timer) {
      const bool forward = symptom.phase == Phase::forward;
      script.forward_only = forward;
      (forward ? script.forward : script.backward) = symptom.time;
      (forward ? script.baseline_times.forward : script.baseline_times.backward) =
          symptom.baseline_time;
    }
    best_.script = write_script(best_.graph, script, options_.output, Overwrite::yes);
  }

  /// `graph` shows the fault, and has been kept.
  FXBENCH_LAZY void shrink(const Graph& graph, const Observe& observe, const Judge& judge) {
    until_stopped([&] {
      ValuesWorkspace workspace(options_.output);
      const Observation observation = observe(workspace.adopt(graph));
      const Slicer slicer(graph, observation);
      const std::vector<std::string> names = slicer.operators();
      const auto slice = [&](const Items& items) {
        std::vector<std::string> chosen;
        chosen.reserve(items.size());
        for (const std::size_t item : items) chosen.push_back(names[item]);
        return slicer(chosen, best_.graph.name);
      };
      std::map<Items, Symptom> shown;
      const auto test = [&](const Items& items) -> std::optional<double> {
        require_time();
        const Graph part = slice(items);
        const std::optional<Symptom> symptom = judge(part);
        say("tried " + std::to_string(count_operators(part)) + " of " +
            std::to_string(best_.operators) +
            " operators: " + (symptom ? symptom->description : "no fault"));
        if (!symptom) return std::nullopt;
        shown.emplace(items, *symptom);
        return symptom->share;
      };
      Shrinker(names.size(), test, [&](const Items& items) {
        keep(slice(items), shown.at(items), graph.name);
      }).run();
    });
  }

  /// Makes the best graph's tensors smaller: tiny at once if it can, and else extent by extent.
  /// A slowdown shrinks with its tensors, so there an extent is only halved.
  FXBENCH_LAZY void shrink_sizes(const Observe& observe, const Judge& judge, bool is_slowdown) {
    int trials = is_slowdown ? 2 : 6;
    const auto holds = [&](const ExtentMap& smaller) {
      require_time();
      std::optional<Graph> part = trials > 0 ? with_extents(best_.graph, smaller) : std::nullopt;
      if (!part || attempt([&] { take_shapes(*part, observe(*part)); })) return false;
      --trials;
      const std::optional<Symptom> symptom = judge(*part);
      say("tried smaller sizes: " + (symptom ? symptom->description : "no fault"));
      if (symptom) keep(*part, *symptom, part->parent);
      return symptom.has_value();
    };
    const std::vector<std::int64_t> extents = shrinkable_extents(best_.graph);
    if (extents.empty() || options_.keep_sizes || !best_.stopped.empty()) return;
    until_stopped([&] {
      constexpr std::int64_t tiny = 4;
      ExtentMap all;
      for (const std::int64_t extent : extents) all[extent] = tiny;
      if (!is_slowdown && extents.size() > 1 && holds(all)) return;
      for (const std::int64_t extent : extents) {
        if (!is_slowdown && holds({{extent, tiny}})) continue;
        holds({{extent, is_slowdown ? extent / 2 : std::max(extent / tiny, tiny + 1)}});
      }
    });
  }

  void say(const std::string& line) const {
    if (options_.progress) options_.progress(line);
  }

  Minimized& best() { return best_; }
  [[nodiscard]] const Symptom& symptom() const { return symptom_; }

 private:
  void require_time() const {
    if (options_.stop != nullptr && options_.stop->load()) throw Interrupted{};
    if (now() > deadline_) throw OutOfTime{};
  }

  template <class Work>
  void until_stopped(const Work& work) {
    if (std::string why = why_stopped(work); !why.empty()) best_.stopped = std::move(why);
  }

  MinimizeOptions options_;
  std::optional<Script> script_;
  Seconds deadline_;
  Minimized best_;
  Symptom symptom_;  ///< The best graph's.
};

}  // namespace fxbench::detail
