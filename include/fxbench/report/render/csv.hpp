// A report as CSV: one row for each run and each result, with the fields that the JSON has.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <concepts>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <fxbench/core/detail/table.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/report/detail/section.hpp>
#include <fxbench/report/file.hpp>

namespace fxbench {
namespace detail {

/// One row, with the columns that it fills. Every result fills the same ones.
struct CsvRow {
  std::vector<Table::Column> columns{};
  Table::Row cells{};

  /// A list of texts is joined, and any other list is counted. The first of two equal keys wins.
  template <class T>
  void add(const std::string& key, const T& value) {
    if constexpr (is_optional<T>) {
      const auto before = cells.size();
      add(key, value.value_or(typename T::value_type{}));
      if (!value && cells.size() > before) cells.back().clear();
    } else if constexpr (std::same_as<T, std::string>) {
      put(key, value, Table::Kind::text);
    } else if constexpr (std::same_as<T, std::vector<std::string>>) {
      add(key, join(value, "; "));
    } else if constexpr (Sequence<T>) {
      add(key.substr(0, key.rfind("_s")) + "_count", value.size());
    } else if constexpr (std::is_enum_v<T>) {
      add(key, std::string(to_string(value)));
    } else if constexpr (std::same_as<T, bool>) {
      add(key, std::string(value ? "true" : "false"));
    } else if constexpr (std::same_as<T, Seconds>) {
      add(key, value.count());
    } else {
      std::array<char, 32> text{};
      char* const end = std::to_chars(text.data(), text.data() + text.size(), value).ptr;
      put(key, {text.data(), end}, Table::Kind::number);
    }
  }

  /// Without a record, its columns are there and empty.
  template <class Record>
  void add_fields(const Record* record) {
    const Record blank{};
    for_each_field(record != nullptr ? *record : blank, [&](const auto& key, const auto& field) {
      const auto before = cells.size();
      add(key, field);
      if (record == nullptr && cells.size() > before) cells.back().clear();
    });
  }

 private:
  FXBENCH_LAZY void put(const std::string& key, std::string cell, Table::Kind kind) {
    if (std::any_of(columns.begin(), columns.end(), [&](auto& c) { return c.title == key; }))
      return;
    columns.push_back({key, kind});
    cells.push_back(std::move(cell));
  }
};

template <std::same_as<Row> Result, std::same_as<ComparisonRow> Compared>
CsvRow csv_row(const Result& result, const Compared* compared, const std::string& target = {},
               std::optional<bool> rival = {}) {
  CsvRow row;
  const auto& measured = result.measurement;
  const auto if_ok = [&](const auto& statistic) {
    return measured.ok() && !measured.samples.empty() ? std::optional(statistic()) : std::nullopt;
  };
  row.add_fields(&result);
  row.add("median_s", if_ok([&] { return measured.median(); }));
  row.add("mean_s", if_ok([&] { return measured.mean(); }));
  row.add("interval_low_s", if_ok([&] { return measured.interval().low; }));
  row.add("interval_high_s", if_ok([&] { return measured.interval().high; }));
  for (const int percent : {5, 25, 75, 95}) {
    row.add('p' + std::to_string(percent) + "_s",
            if_ok([&] { return measured.quantile(percent / 100.0); }));
  }
  row.add_fields(&measured);
  row.add_fields(compared);
  row.add_fields(compared != nullptr ? &compared->comparison : nullptr);
  row.add("kernel_time", measured.kernel_time);
  row.add("target", target);
  row.add("rival", rival);
  row.add_fields(result.accuracy ? &*result.accuracy : nullptr);
  return row;
}

}  // namespace detail

/// A template, so that a unit that does not call it does not pay to compile it.
template <std::same_as<Report> T>
std::string to_csv(const T& report) {
  using Result = typename decltype(report.results)::value_type;
  using Compared = typename decltype(report.comparisons)::value_type;
  detail::Table table(detail::csv_row<Result, Compared>({}, nullptr).columns);
  for (const detail::Section& section : detail::sections_of(report)) {
    if (!section.whole) {
      for (const Result* row : section.results) {
        const Compared* compared = section.comparison(row->spec, row->timer, row->phase);
        table.add(detail::csv_row(*row, compared, section.graph.target).cells);
      }
      continue;
    }
    const TargetSummary& target = section.run->target;
    if (target.status != Status::ok && section.results.empty()) {
      const Result row{.phase = Phase::both,
                       .measurement = {.status = target.status, .reason = target.reason}};
      table.add(detail::csv_row<Result, Compared>(row, nullptr, target.name).cells);
    }
    for (const Result& row : section.run->results) {
      table.add(detail::csv_row(row, section.comparison(row.spec, row.timer, row.phase),
                                target.name, row.rival)
                    .cells);
    }
  }
  return table.csv();
}

}  // namespace fxbench
