// Collects what the processes of a captured script send.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/graph/format.hpp>

namespace fxbench::detail {

/// The parts of a Graph that may change after its first call.
struct Tally {
  std::int64_t calls = 1;
  std::vector<GraphBreak> breaks{};
  std::optional<Arguments> other_sizes{};
  std::optional<SeenSizes> sizes{};

  bool operator==(const Tally&) const = default;
};

/// One message from a process. It sets only the keys that it has news of.
struct ScriptNews {
  bool loaded = false;                 ///< It has imported PyTorch.
  bool named = false;                  ///< It has defined the class that the user named.
  int recording = 0;                   ///< Its process number, once it has a recorder.
  int parked = 0;                      ///< The same, once it waits to be killed.
  std::string raised{};                ///< The exception that ends it.
  std::string refusal{};               ///< As `raised`, but our own message.
  std::vector<std::string> classes{};  ///< Module classes that the user could name.
  std::string process{};               ///< Its key, which comes with all of those below.
  std::string folder{};                ///< "rank0", or empty.
  std::size_t first = 0;               ///< How many graphs it has sent before `graphs`.
  std::vector<Graph> graphs{};
  std::vector<Tally> tallies{};  ///< Of all its graphs.
  std::vector<DynamoEvent> events{};
};

struct PlacedGraph {
  std::string folder{};  ///< As in ScriptNews.
  Graph graph{};
  bool changed = true;  ///< Since its taker last cleared this.
};

/// Graphs are numbered in each folder, in the order of their arrival.
class ScriptGraphs {
 public:
  FXBENCH_LAZY void take(ScriptNews news) {
    if (news.process.empty()) return;
    auto& [places, events] = processes_[news.process];
    for (std::size_t i = places.size() - news.first; i < news.graphs.size(); ++i) {
      news.graphs[i].name = "graph" + std::to_string(counts_[news.folder]++);
      validate(news.graphs[i]);
      places.push_back(graphs_.size());
      graphs_.push_back({news.folder, std::move(news.graphs[i])});
    }
    events = std::move(news.events);
    for (std::size_t i = 0; i < std::min(places.size(), news.tallies.size()); ++i) {
      PlacedGraph& placed = graphs_[places[i]];
      const auto update = [&](auto& value, const auto& fresh) {
        placed.changed |= std::exchange(value, fresh) != fresh;
      };
      update(placed.graph.calls, news.tallies[i].calls);
      update(placed.graph.breaks, news.tallies[i].breaks);
      update(placed.graph.other_sizes, news.tallies[i].other_sizes);
      update(placed.graph.sizes, news.tallies[i].sizes);
      if (i == 0) update(placed.graph.events, events);
    }
  }

  std::vector<PlacedGraph>& graphs() { return graphs_; }

  /// Those of all processes. What several ranks met alike comes once.
  FXBENCH_LAZY [[nodiscard]] std::vector<DynamoEvent> events() const {
    std::vector<DynamoEvent> all;
    for (const auto& [key, process] : processes_) {
      for (const DynamoEvent& event : process.events) {
        if (std::find(all.begin(), all.end(), event) == all.end()) all.push_back(event);
      }
    }
    return all;
  }

 private:
  struct Process {
    std::vector<std::size_t> places;  ///< In `graphs_`.
    std::vector<DynamoEvent> events;
  };

  std::vector<PlacedGraph> graphs_;
  std::map<std::string, Process> processes_;
  std::map<std::string, int> counts_;
};

}  // namespace fxbench::detail

FXBENCH_DETAIL_FIELDS(fxbench::detail::Tally, calls, breaks, other_sizes, sizes);
FXBENCH_DETAIL_FIELDS(fxbench::detail::ScriptNews, loaded, named, recording, parked, raised,
                      refusal, classes, process, folder, first, graphs, tallies, events);
