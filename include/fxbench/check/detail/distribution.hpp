// Whether random results follow eager's law, judged over seeds. Scripts do the same.
#pragma once

#include <ATen/ops/stack.h>

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/check/detail/difference.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/subject/detail/outcome.hpp>

namespace fxbench::detail {

inline constexpr std::array<const char*, 5> statistic_names{
    "share of NaNs", "mean", "RMS", "mean along eager's result", "share of zeros"};
inline constexpr std::size_t most_seeds = 32;

/// One row of statistics for each seed.
using Draws = std::vector<Readback::Row>;

/// The statistics of a tensor's first million elements. `first` is eager's result for seed 0.
FXBENCH_LAZY at::Tensor statistics_of(const at::Tensor& tensor, const at::Tensor& first) {
  const auto sample = [](at::Tensor whole) {
    constexpr std::int64_t most = 1 << 20;
    whole = as_real(whole);
    if (whole.numel() > most) whole = whole.slice(0, 0, most / (whole.numel() / whole.size(0)) + 1);
    return whole.reshape(-1).slice(0, 0, most).to(at::kDouble);
  };
  const at::Tensor given = sample(tensor);
  const at::Tensor x = given.nan_to_num(0, 0, 0);
  const at::Tensor along =
      tensor.sizes() == first.sizes() ? sample(first).to(x.device()).nan_to_num(0, 0, 0) : x.mul(0);
  const auto rms = [](const at::Tensor& values) { return values.square().mean().sqrt(); };
  const auto share = [](const at::Tensor& flags) { return flags.to(at::kDouble).mean(); };
  return at::stack({share(given.isnan()), x.mean(), rms(x), x.mul(along).mean().div(rms(along)),
                    share(given.eq(0))})
      .nan_to_num(0, 0, 0);
}

struct Moments {
  double mean = 0;
  double variance = 0;  ///< Of that mean.
};

inline Moments moments_of(const Draws& draws, std::size_t statistic) {
  const auto count = static_cast<double>(draws.size());
  Moments moments;
  for (const auto& row : draws) moments.mean += row[statistic] / count;
  for (const auto& row : draws)
    moments.variance += std::pow(row[statistic] - moments.mean, 2) / (count * (count - 1));
  return moments;
}

/// How the two sides differ by more than the margins and so many standard errors, or nothing.
/// `margin.rms` is for the statistics of values, and `margin.mean` for the share of zeros.
inline std::string departure(const Draws& actual, const Draws& expected, const Distance& margin,
                             double errors) {
  if (actual.size() < 2 || expected.size() < 2) return "";
  const std::string seeds = " over " + std::to_string(actual.size()) + " seeds";
  for (std::size_t i = 0; i < statistic_names.size(); ++i) {
    const Moments a = moments_of(actual, i);
    const Moments b = moments_of(expected, i);
    const double allowed = i == 0 ? 0 : (i + 1 < statistic_names.size() ? margin.rms : margin.mean);
    if (std::abs(a.mean - b.mean) <= allowed + errors * std::sqrt(a.variance + b.variance))
      continue;
    return "has " + figure(a.mean) + " as its " + statistic_names.at(i) + seeds +
           ", and eager's has " + figure(b.mean);
  }
  const auto distinct = [](const Draws& draws) {
    return std::set(draws.begin(), draws.end()).size();
  };
  if (distinct(actual) == 1 && 2 * distinct(expected) > expected.size())
    return "does not change" + seeds + ", and eager's does";
  return "";
}

/// Eager's results over seeds, drawn as they are needed.
template <class = void>
class Distribution {
 public:
  Distribution(const Outcome& expected, Again again)
      : expected_(&expected), again_(std::move(again)) {}

  /// A few seeds can miss that a tensor is random, as when it follows one coin. With `surely`, all
  /// are tried.
  bool depends_on_seed(Place place, bool surely) {
    if (!expected_->random || !again_) return false;
    while (!random_.contains(place) && seeds_ < (surely ? most_seeds : 2)) draw_eager();
    return random_.contains(place);
  }

  bool size_depends_on_seed(Place place) {
    if (!expected_->random || !again_) return false;
    while (!resized_.contains(place) && seeds_ < most_seeds) draw_eager();
    return resized_.contains(place);
  }

  /// The first of the random tensors whose law is not eager's. It starts with few seeds, and takes
  /// more only while some statistic is in doubt.
  std::optional<Mismatch> compare(const std::map<Place, Distance>& margins, const Again& other) {
    std::vector<Place> places;
    for (const auto& entry : margins) places.push_back(entry.first);
    std::map<Place, Draws> actual;
    std::size_t drawn = 0;
    for (std::size_t seeds = is_small() ? most_seeds : 4; !places.empty(); seeds *= 2) {
      while (seeds_ < seeds) draw_eager();
      while (drawn < seeds) add_statistics(other(++drawn), places, actual);
      // Among thousands of statistics, three standard errors happen by chance, and seven do not.
      const auto flaw = [&](Place place) {
        return departure(actual[place], draws_[place], margins.at(place),
                         seeds < most_seeds ? 3 : 7);
      };
      std::erase_if(places, [&](Place place) { return flaw(place).empty(); });
      if (places.empty() || seeds < most_seeds) continue;
      const Place place = places[0];
      return Mismatch{.reason = flaw(place),
                      .group = place.group,
                      .index = static_cast<std::int64_t>(place.index),
                      .limit = margins.at(place),
                      .flaw = Flaw::distribution};
    }
    return std::nullopt;
  }

 private:
  /// A small program's statistics scatter most, and its calls cost least.
  [[nodiscard]] bool is_small() const {
    std::int64_t bytes = 0;
    for (const Tensors& group : expected_->tensors.values) bytes += total_bytes(group);
    // A real callable's outcome has no copy of the inputs that it only reads.
    for (std::size_t i = 0; const Layout& input : expected_->layouts[Group::input]) {
      if (!expected_->find({Group::input, i++}).defined() && input.address != 0)
        bytes += static_cast<std::int64_t>(input.end() - input.address);
    }
    return bytes < (1 << 18);
  }

  void add_statistics(const Outcome& run, const std::vector<Place>& places,
                      std::map<Place, Draws>& into) const {
    Readback rows;
    for (std::size_t i = 0; i < places.size(); ++i) {
      const at::Tensor first = expected_->find(places[i]);
      const at::Tensor tensor = run.find(places[i]);
      if (!first.defined()) continue;
      rows.add(i, statistics_of(tensor.defined() ? tensor : first.new_zeros({}), first));
    }
    const auto read = rows.read(places.size());
    for (std::size_t i = 0; i < places.size(); ++i) {
      if (!read[i].empty()) into[places[i]].push_back(read[i][0]);
    }
  }

  void draw_eager() {
    const Outcome run = again_(++seeds_);
    std::vector<Place> places;
    std::vector<Place> open;
    std::vector<Pair> pairs;
    for (const Group group : {Group::output, Group::input, Group::gradient}) {
      for (std::size_t i = 0; i < (*expected_)[group].size(); ++i) {
        const Place place{group, i};
        const at::Tensor first = expected_->find(place);
        const at::Tensor other = run.find(place);
        if (group == Group::input && !expected_->find_before(place).defined()) continue;
        places.push_back(place);
        if (!first.defined() || !other.defined()) continue;
        if (other.sizes() != first.sizes()) {
          random_.insert(place);
          resized_.insert(place);
        }
        if (random_.contains(place)) continue;
        open.push_back(place);
        pairs.push_back({other, first, {.rtol = relative_tolerance(first.scalar_type()) / 100}});
      }
    }
    const std::vector<Difference> found = differences(pairs);
    for (std::size_t i = 0; i < found.size(); ++i) {
      if (found[i].error.differing + found[i].error.specials > 0) random_.insert(open[i]);
    }
    add_statistics(run, places, draws_);
  }

  const Outcome* expected_;
  Again again_;
  std::size_t seeds_ = 0;
  std::set<Place> random_;
  std::set<Place> resized_;
  std::map<Place, Draws> draws_;
};

}  // namespace fxbench::detail
