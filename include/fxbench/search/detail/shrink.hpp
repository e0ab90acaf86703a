// The search for the fewest items that still show a fault. It knows nothing of what it tests.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

namespace fxbench::detail {

using Items = std::vector<std::size_t>;

/// Every test is a compilation, so the search halves first, and tries scattered subsets last.
class Shrinker {
 public:
  /// Gives the share of the fault that the items show, or nothing if too little. A yes-or-no
  /// fault gives 1. It may throw to end the search.
  using Test = std::function<std::optional<double>(const Items&)>;

  /// All `count` items together show the fault. `improved` hears of each smaller set that does.
  Shrinker(std::size_t count, Test test, std::function<void(const Items&)> improved)
      : best_(count), test_(std::move(test)), improved_(std::move(improved)) {
    std::iota(best_.begin(), best_.end(), 0);
  }

  /// Afterwards no single item can be left out.
  const Items& run() {
    while (take_a_half()) {
    }
    trim(/*from_front=*/false);
    trim(/*from_front=*/true);
    for (std::size_t chunk = std::max<std::size_t>(best_.size() / 2, 1);;) {
      const bool removed = remove_chunks(chunk);
      if (chunk == 1 && !removed) return best_;
      chunk = std::max<std::size_t>(chunk / 2, 1);
    }
  }

 private:
  std::optional<double> score(const Items& items) {
    if (items.empty()) return std::nullopt;
    const auto known = scores_.find(items);
    return known != scores_.end() ? known->second
                                  : scores_.emplace(items, test_(items)).first->second;
  }

  bool accept(Items items) {
    if (!score(items)) return false;
    best_ = std::move(items);
    improved_(best_);
    return true;
  }

  [[nodiscard]] Items without(std::size_t first, std::size_t last) const {
    Items rest = best_;
    rest.erase(rest.begin() + static_cast<std::ptrdiff_t>(first),
               rest.begin() + static_cast<std::ptrdiff_t>(std::min(last, rest.size())));
    return rest;
  }

  bool take_a_half() {
    if (best_.size() < 2) return false;
    const Items front = without(best_.size() / 2, best_.size());
    const Items back = without(0, best_.size() / 2);
    // A half with only part of a slowdown may be hiding a larger part in the other.
    const std::optional<double> first = score(front);
    const bool enough = first && *first > 0.6 * share_;
    const Items& better = enough || first >= score(back) ? front : back;
    share_ = score(better).value_or(share_);
    return accept(better);
  }

  /// Finds by bisection how many items can go from one end.
  void trim(bool from_front) {
    for (std::size_t limit = best_.size(); limit > 1;) {  // Dropping `limit` items is too many.
      const std::size_t drop = limit / 2;
      const bool holds =
          accept(from_front ? without(0, drop) : without(best_.size() - drop, best_.size()));
      limit = holds ? limit - drop : drop;
    }
  }

  bool remove_chunks(std::size_t chunk) {
    bool removed = false;
    for (std::size_t first = 0; first < best_.size();) {
      if (accept(without(first, first + chunk))) {
        removed = true;
      } else {
        first += chunk;
      }
    }
    return removed;
  }

  Items best_;
  Test test_;
  std::function<void(const Items&)> improved_;
  std::map<Items, std::optional<double>> scores_;
  double share_ = 1;
};

}  // namespace fxbench::detail
