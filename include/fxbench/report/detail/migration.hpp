// Gives a report of release 0.1.0 the fields for what it held only in notes and timers' names.
#pragma once

#include <string>
#include <string_view>

#include <fxbench/report/record.hpp>

namespace fxbench::detail {

/// A row that does not say is judged by its timer's name and records.
inline bool is_kernel_time(const Measurement& measured, std::string_view timer) {
  return measured.kernel_time.value_or(timer.find("span") == std::string_view::npos &&
                                       (measured.busy || !measured.kernels.empty() ||
                                        timer.starts_with("cupti") ||
                                        timer.starts_with("profiler")));
}

/// For a file that has no key `awaits_shards`.
inline void migrate(Report& report) {
  bool missing = false;
  bool interrupted = false;
  for (const std::string& note : report.notes) {
    missing = missing || note.starts_with("Missing shards: ");
    interrupted = interrupted || note.starts_with("A merged part was interrupted: ");
    const bool resumed = note.starts_with("Resumed:");
    if (resumed || note.starts_with("Other hardware measured ") ||
        note.starts_with("Other versions measured ")) {
      report.other_environments.push_back({.note = note, .resumed = resumed});
    }
  }
  report.awaits_shards = !report.complete && missing && !interrupted;
  for (Row& row : report.results) {
    Measurement& measured = row.measurement;
    if (measured.ok()) measured.kernel_time = is_kernel_time(measured, row.timer);
  }
}

}  // namespace fxbench::detail
