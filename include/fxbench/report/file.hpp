// Saves and loads reports.
#pragma once

#include <filesystem>
#include <initializer_list>
#include <set>
#include <string>
#include <string_view>
#include <system_error>
#include <tuple>
#include <vector>

#include <fxbench/core/detail/document.hpp>
#include <fxbench/core/detail/file.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/graph/file.hpp>
#include <fxbench/report/detail/migration.hpp>
#include <fxbench/report/measurement_json.hpp>
#include <fxbench/report/record.hpp>
#include <fxbench/report/scores.hpp>

FXBENCH_DETAIL_FIELDS(fxbench::Environment, fxbench, python, torch, cuda, triton, thunder, gpu, cpu,
                      threads);
FXBENCH_DETAIL_FIELDS(fxbench::Tolerance, rtol, atol);
FXBENCH_DETAIL_FIELDS(fxbench::CheckTolerance, rtol, atol);
FXBENCH_DETAIL_FIELDS(fxbench::Accuracy, tensor, size, error, limit, max_error, max_limit,
                      differing, eager_to_float64, spec_to_float64, differing_limit);
FXBENCH_DETAIL_FIELDS(fxbench::Comparison, ratio, ratio_low, ratio_high, verdict);
FXBENCH_DETAIL_FIELDS(fxbench::OperatorCount, name, count);
FXBENCH_DETAIL_FIELDS(fxbench::TimedSizes, seen, first, elements, spread_of);
FXBENCH_DETAIL_FIELDS(fxbench::GraphSummary, name, hash, same_as, file, parent, split_reason,
                      device, calls, operators, breaks, finished, contents, dynamic_sizes,
                      other_files);
FXBENCH_DETAIL_LATER_FIELDS(fxbench::GraphSummary, target, function, outgrown, sizes);
FXBENCH_DETAIL_FIELDS(fxbench::Repetition, source, block, times, operators, all_operators);
FXBENCH_DETAIL_FIELDS(fxbench::CompileFacts, start_up, cached, repetition, ungraphed,
                      set_aside_bytes);
FXBENCH_DETAIL_FIELDS(fxbench::HostPart, kind, time, count, source);
FXBENCH_DETAIL_FIELDS(fxbench::HostAccount, time, kernels, parts);
FXBENCH_DETAIL_FIELDS(fxbench::Versioned, name, version);
FXBENCH_DETAIL_FIELDS(fxbench::LoadedCode, files, packages, strays);
FXBENCH_DETAIL_FIELDS(fxbench::LineChange, kind, source, module, kernel, old_time, time);
FXBENCH_DETAIL_LATER_FIELDS(fxbench::LineChange, same_code);
FXBENCH_DETAIL_FIELDS(fxbench::Row, graph, spec, timer, phase, script, compile, replay, notes,
                      checked, host_low, host_high);
FXBENCH_DETAIL_LATER_FIELDS(fxbench::Row, accuracy, doubt, deviations, killed, graphs, events, grew,
                            vacuous, losses, data_share, compiled_at, compiling, host, other,
                            change, loaded, to_float64, moved);
FXBENCH_DETAIL_FIELDS(fxbench::ComparisonRow, graph, timer, phase, baseline, spec, flagged);
FXBENCH_DETAIL_FIELDS(fxbench::TimeShare, name, share);
FXBENCH_DETAIL_FIELDS(fxbench::TargetSummary, name, status, reason, covered, outside, events,
                      finished, device, file_hash);
FXBENCH_DETAIL_LATER_FIELDS(fxbench::TargetSummary, as_written, graphs, steps, calls);
FXBENCH_DETAIL_FIELDS(fxbench::MemoryTolerance, rtol, atol_bytes);
FXBENCH_DETAIL_FIELDS(fxbench::MemoryRow, graph, phase, baseline, spec, baseline_bytes, bytes,
                      flagged);
FXBENCH_DETAIL_FIELDS(fxbench::ReportSettings, specs, spec_definitions, timers, tolerance,
                      memory_tolerance, cache, checked, backend_hashes);
FXBENCH_DETAIL_LATER_FIELDS(fxbench::ReportSettings, grad, check_tolerance, wrap, graphs, against,
                            against_commit);
FXBENCH_DETAIL_FIELDS(fxbench::FastShare, factor, share);
FXBENCH_DETAIL_FIELDS(fxbench::Score, spec, timer, speedup, correct, total, partly, faster);
FXBENCH_DETAIL_FIELDS(fxbench::Shard, index, count);
FXBENCH_DETAIL_FIELDS(fxbench::OtherEnvironment, note, environment, resumed);
FXBENCH_DETAIL_FIELDS(fxbench::LineKernel, name, count, time, shared, family);
FXBENCH_DETAIL_FIELDS(fxbench::LineRow, graph, spec, phase, kind, source, module, time, baseline,
                      shared, operators, kernels, flops, bytes, roofline);
FXBENCH_DETAIL_FIELDS(fxbench::GeneratedCode, graph, spec, phase, kernel, code);
FXBENCH_DETAIL_FIELDS(fxbench::OperatorAt, name, source, module);
FXBENCH_DETAIL_FIELDS(fxbench::Reduction, graph, spec, kind, description, operators_before,
                      operators, stopped, notes, file, script, short_script, no_short_script);
FXBENCH_DETAIL_FIELDS(fxbench::CureTime, phase, time, before, baseline);
FXBENCH_DETAIL_FIELDS(fxbench::CureTrial, subject, whole_run, cured, status, reason, checked, timer,
                      times);
FXBENCH_DETAIL_LATER_FIELDS(fxbench::CureTrial, hides_fault, compiles_nothing);
FXBENCH_DETAIL_FIELDS(fxbench::Explanation, graph, target, spec, kind, description, stage,
                      cause_kind, cause, workaround, verified, trials, first_wrong, ruled_out,
                      undecided, compilations, stopped, minimized, short_script);
FXBENCH_DETAIL_LATER_FIELDS(fxbench::Explanation, events, advice, half_cure);
FXBENCH_DETAIL_FIELDS(fxbench::HalfCure, workaround, mismatch);
FXBENCH_DETAIL_FIELDS(fxbench::SourceAdvice, source, change);
FXBENCH_DETAIL_FIELDS(fxbench::TuningTrial, switches, code, purpose, lossy, status, reason, checked,
                      accuracy, time, compile, cached, peak_bytes, against, comparison, ratio);
#define FXBENCH_DETAIL_ADVICE                                                                     \
  switches, code, conditions, verified, lossy, ratio, time, compile, cached, peak_bytes, checked, \
      doubt, accuracy, repaid_after, repaid_over_eager
FXBENCH_DETAIL_FIELDS(fxbench::Advice, FXBENCH_DETAIL_ADVICE);
FXBENCH_DETAIL_FIELDS(fxbench::Tuning, target, FXBENCH_DETAIL_ADVICE, timer, as_written, plain_code,
                      lossless, notes, compilations, stopped, trials);
#undef FXBENCH_DETAIL_ADVICE
FXBENCH_DETAIL_FIELDS(fxbench::Report, complete, awaits_shards, notes, environment, settings,
                      shards, graphs, targets, runs, results, comparisons, memory);
FXBENCH_DETAIL_LATER_FIELDS(fxbench::Report, other_environments, lines, generated, listing,
                            minimized, explanations, tunings);

namespace fxbench {
namespace detail {

FXBENCH_LAZY void require_keys(const Json& json, std::initializer_list<const char*> keys) {
  expect(json.is_object(), "an object");
  for (const char* key : keys) {
    if (!json.contains(key)) throw JsonFault{"is missing", std::string(".") + key};
  }
}

/// The statistics of its samples, and then its fields.
template <std::same_as<Measurement> T>
Json encode_with_statistics(const T& measured) {
  Json json;
  for (const char* key : {"median_s", "mean_s", "interval_s", "quantiles_s"}) json[key] = nullptr;
  if (measured.ok()) {
    const auto [low, high] = measured.interval();
    json["median_s"] = measured.median().count();
    json["mean_s"] = measured.mean().count();
    json["interval_s"] = Json::array({low.count(), high.count()});
    for (const int percent : {5, 25, 75, 95}) {
      json["quantiles_s"]['p' + std::to_string(percent)] =
          measured.quantile(percent / 100.0).count();
    }
  }
  json.update(encode_fields(measured));
  return json;
}

template <std::same_as<Comparison> Value = Comparison>
Value decode_comparison(const Json& json, Missing missing) {
  require_keys(json, {"ratio", "verdict"});
  Value comparison;
  decode_fields(json, comparison, missing);
  if (!json.contains("ratio_low")) comparison.ratio_low = comparison.ratio;
  if (!json.contains("ratio_high")) comparison.ratio_high = comparison.ratio;
  return comparison;
}

/// A row is flat: its measurement's fields, and the statistics of its samples, stand beside its
/// own. A result has no key that is only for runs, and the reverse.
template <>
struct JsonForm<Row> {
  template <std::same_as<Row> T>
  static Json encode(const T& row) {
    const bool is_run = !row.target.empty();
    Json json = Json::object();
    if (is_run) json["target"] = row.target;
    json.update(encode_fields(row));
    if (is_run) {
      for (const char* key : {"graph", "phase", "replay"}) json.erase(key);
      json["rival"] = row.rival;
    }
    json.update(encode_with_statistics(row.measurement));
    json["timer"] = row.timer;
    if (!is_run) return json;
    if (const auto time = row.wrong_time()) json["median_s"] = time->count();
    for (const char* key : {"ratio", "ratio_low", "ratio_high", "verdict"}) json[key] = nullptr;
    if (row.comparison) json.update(encode_fields(*row.comparison));
    return json;
  }

  template <std::same_as<Row> T = Row>
  static T decode(const Json& json, Missing missing) {
    expect(json.is_object(), "an object");
    const bool is_run = json.contains("target") && !json.contains("graph");
    if (!is_run) require_keys(json, {"graph", "phase"});
    require_keys(json, {"spec", "timer", "status", "samples_s"});
    T row;
    decode_fields(json, row, is_run ? Missing::default_value : missing);
    decode_fields(json, row.measurement, missing);
    const auto& samples = row.measurement.samples;
    expect(!row.measurement.ok() || !samples.empty(), "a result with samples, since it is ok");
    for (const Seconds sample : samples) {
      expect(sample >= Seconds{} && sample.count() < 1e12, "a result whose samples are times");
    }
    if (!is_run) return row;
    row.phase = Phase::both;
    decode_key(json, "target", row.target, missing);
    decode_key(json, "rival", row.rival, missing);
    if (json.contains("ratio") && !json["ratio"].is_null())
      row.comparison =
          decode_comparison<typename decltype(row.comparison)::value_type>(json, missing);
    return row;
  }
};

template <>
struct JsonForm<ComparisonRow> {
  template <std::same_as<ComparisonRow> T>
  static Json encode(const T& row) {
    Json json = encode_fields(row);
    json.update(encode_fields(row.comparison));
    return json;
  }

  template <std::same_as<ComparisonRow> T = ComparisonRow>
  static T decode(const Json& json, Missing missing) {
    require_keys(json, {"graph", "timer", "phase", "baseline", "spec"});
    T row;
    decode_fields(json, row, missing);
    row.comparison = decode_comparison<decltype(row.comparison)>(json, missing);
    return row;
  }
};

/// A path that stays inside the report's folder, so that it can be linked to and copied.
inline void require_inside(const std::string& text) {
  const std::filesystem::path path(text);
  const bool up = std::find(path.begin(), path.end(), "..") != path.end();
  if (path.is_absolute() || up || text.find('\0') != std::string::npos) {
    throw InputError("the path " + python_string(text) + " leaves the report's folder");
  }
}

inline auto key_of(const Row& row) { return std::tuple(row.graph, row.timer, row.phase, row.spec); }

template <class T>
void require_single_passes(const std::vector<T>& rows) {
  for (const T& row : rows) {
    if (row.phase == Phase::both) throw InputError("a graph's phase should be forward or backward");
  }
}

FXBENCH_LAZY void validate_runs(const Report& report) {
  for (const TargetSummary& target : report.targets) {
    if (target.name.empty()) throw InputError("a target has no name");
  }
  std::set<std::tuple<std::string_view, std::string_view, std::string_view>> seen;
  for (const Row& row : report.runs) {
    if (row.target.empty()) throw InputError("a run has no target");
    if (row.script) require_inside(*row.script);
    if (!seen.emplace(row.target, row.spec, row.timer).second) {
      throw InputError("it has two runs of " + python_string(row.target) + " under " +
                       python_string(row.spec) + " with the same timer");
    }
  }
}

FXBENCH_LAZY void validate(const Report& report) {
  validate(report.settings.tolerance);
  std::set<decltype(key_of(Row{}))> seen;
  for (const Row& row : report.results) {
    if (row.script) require_inside(*row.script);
    if (!seen.insert(key_of(row)).second) {
      throw InputError("it has two results for " + python_string(row.graph) + " under " +
                       python_string(row.spec) + " with the same timer and phase");
    }
  }
  validate_runs(report);
  require_single_passes(report.results);
  require_single_passes(report.comparisons);
  require_single_passes(report.memory);
  require_single_passes(report.lines);
  for_each_search_file(report, [](const auto& path) { require_inside(path.value_or("")); });
  for (const GraphSummary& graph : report.graphs) {
    require_inside(graph.file);
    for (const std::string& file : graph.other_files) require_inside(file);
  }
  for (const Shard& shard : report.shards) {
    if (shard.index < 0 || shard.index >= shard.count) throw InputError("a shard is out of range");
  }
}

}  // namespace detail

// These are templates so that a unit that does not call them does not pay to compile them.

template <std::same_as<Report> T>
std::string to_json(const T& report) {
  detail::Json json = detail::encode(report);
  // They follow from the runs, so no reader of ours needs them.
  if (const auto all = scores(report); !all.empty()) json["scores"] = detail::encode(all);
  return detail::dump_document(json);
}

/// Throws InputError with the cause. Keys beyond the documented fixed ones may be missing.
template <std::same_as<Report> T = Report>
T report_from_json(std::string_view text) {
  const detail::Json json = detail::parse_document(text);
  if (!json.contains("results") || !json.contains("comparisons")) {
    throw InputError(json.contains("nodes")
                         ? "it is a graph, not a report; `fxbench report` makes a report of it"
                         : "it is not a report: it has no results or no comparisons");
  }
  T report = detail::decoded<T>(json, detail::Missing::default_value);
  detail::validate(report);
  if (!json.contains("awaits_shards")) detail::migrate(report);
  return report;
}

template <std::same_as<Report> T>
void save_report(const T& report, const std::filesystem::path& file,
                 Overwrite overwrite = Overwrite::no) {
  detail::refuse_existing(file, overwrite);
  detail::write_file(file, to_json(report));
}

/// `path` is a report.json, or the folder that holds one.
template <std::same_as<Report> T = Report>
T load_report(const std::filesystem::path& path) {
  std::error_code ignored;  // Reading the file reports the cause.
  return detail::load_document(
      std::filesystem::is_directory(path, ignored) ? path / "report.json" : path, "report",
      report_from_json<T>);
}

}  // namespace fxbench
