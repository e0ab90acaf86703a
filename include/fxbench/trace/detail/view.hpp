// Which rows to show, in which order, and how to spell their names and numbers.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <fxbench/core/detail/sort.hpp>
#include <fxbench/core/text.hpp>
#include <fxbench/trace/analysis.hpp>
#include <fxbench/trace/diff.hpp>

namespace fxbench::trace::detail {

enum class SortBy : std::uint8_t { time, mean, count, flops, bytes, tflops, bandwidth, name };

struct View {
  GroupBy by = GroupBy::kernel;
  SortBy sort = SortBy::time;
  std::size_t top = 0;  ///< For each device; 0 for all.
  int name_limit = 40;
};

/// A trace with the name under which it is shown.
struct Labelled {
  std::string label;
  Analysis analysis;
};

inline double microseconds(std::chrono::nanoseconds time) {
  return static_cast<double>(time.count()) / 1000;
}

inline std::optional<double> mean_us(const Row& row) {
  if (row.count == 0) return {};
  return microseconds(row.time) / static_cast<double>(row.count);
}

inline std::optional<double> scaled(std::optional<double> value, double factor) {
  return value ? std::optional(*value * factor) : std::nullopt;
}

inline std::optional<double> sort_value(const Row& row, SortBy by) {
  if (by == SortBy::mean) return mean_us(row);
  if (by == SortBy::count) return static_cast<double>(row.count);
  if (by == SortBy::flops) return row.flops.total();
  if (by == SortBy::bytes) return row.bytes.total();
  if (by == SortBy::tflops) return row.flops.per_second();
  if (by == SortBy::bandwidth) return row.bytes.per_second();
  return microseconds(row.time);
}

inline std::vector<Row> rows_of(const std::vector<Row>& all, std::int64_t device) {
  const auto range = std::ranges::equal_range(all, device, {}, &Row::device);
  return {range.begin(), range.end()};
}

/// Largest `size` first and unknown last, or names from A to Z. Ties keep their order.
template <class Item, class Size>
std::vector<Item> first_items(std::vector<Item> items, const View& view, const Size& size) {
  fxbench::detail::sort_stably(items, [&](const Item& a, const Item& b) {
    return view.sort == SortBy::name ? a.name < b.name : size(a) > size(b);
  });
  if (view.top > 0 && items.size() > view.top) items.resize(view.top);
  return items;
}

inline std::vector<Row> selected(const std::vector<Row>& rows, const View& view) {
  return first_items(rows, view, [&](const Row& row) { return sort_value(row, view.sort); });
}

/// Largest change of the sorted quantity first.
inline std::vector<Change> selected(const std::vector<Change>& changes, const View& view) {
  return first_items(changes, view, [&](const Change& change) {
    if (view.sort == SortBy::time) return std::abs(microseconds(change.difference()));
    return std::abs(sort_value(change.after, view.sort).value_or(0) -
                    sort_value(change.before, view.sort).value_or(0));
  });
}

/// The first `limit` characters; a negative limit drops that many from the end.
inline std::string cut(std::string_view text, std::int64_t limit) {
  if (limit < 0) limit += static_cast<std::int64_t>(fxbench::detail::text_width(text));
  std::size_t bytes = 0;
  for (; limit > 0 && bytes < text.size(); --limit) {
    bytes += std::max<std::size_t>(fxbench::detail::first_code_point(text.substr(bytes)).length, 1);
  }
  return std::string(text.substr(0, bytes));
}

/// Cuts names to a limit. Where that makes two alike, each ends in its own "~1", "~2", ...
class ShortNames {
 public:
  ShortNames(const std::set<std::string>& names, int limit) {
    std::map<std::string, std::vector<std::string>> alike;
    for (const std::string& name : names) {
      alike[cut(fxbench::detail::printable(name), limit)].push_back(name);
    }
    std::size_t number = 0;
    for (const auto& [stem, owners] : alike) {
      for (const std::string& name : owners) {
        std::string text = stem;
        while (owners.size() > 1 && alike.contains(text)) {
          const std::string mark = '~' + std::to_string(++number);
          text = cut(stem, -std::ssize(mark)) + mark;
        }
        short_[name] = text;
      }
    }
  }

  const std::string& operator()(const std::string& name) const { return short_.at(name); }

 private:
  std::map<std::string, std::string> short_;
};

/// "-" for unknown. What would round to 0 keeps two significant digits.
inline std::string fixed(std::optional<double> value, int decimals) {
  if (!value) return "-";
  std::array<char, 400> text{};
  const bool tiny = *value != 0 && std::abs(*value) < std::pow(10.0, -decimals);
  const auto format = tiny ? std::chars_format::general : std::chars_format::fixed;
  return {text.data(),
          std::to_chars(text.data(), text.data() + text.size(), *value, format, tiny ? 2 : decimals)
              .ptr};
}

/// Every digit; empty for unknown.
inline std::string exact(std::optional<double> value) {
  if (!value) return "";
  std::array<char, 400> text{};
  return {
      text.data(),
      std::to_chars(text.data(), text.data() + text.size(), *value, std::chars_format::fixed).ptr};
}

inline std::string dtype_list(const Row& row) {
  std::vector<std::string> names;
  names.reserve(row.dtypes.size());
  for (const Dtype type : row.dtypes) names.emplace_back(to_string(type));
  return fxbench::detail::join(names, " ");
}

}  // namespace fxbench::trace::detail
