// The command line of fxbench-trace.
#pragma once

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstddef>
#include <exception>
#include <filesystem>
#include <iostream>
#include <string>
#include <vector>

#include <fxbench/core/detail/file.hpp>
#include <fxbench/core/error.hpp>
#include <fxbench/core/text.hpp>
#include <fxbench/trace/detail/export.hpp>
#include <fxbench/trace/detail/page.hpp>
#include <fxbench/trace/detail/tables.hpp>
#include <fxbench/trace/detail/view.hpp>
#include <fxbench/trace/trace.hpp>

namespace fxbench::trace {
namespace detail {

inline Dtype dtype_argument(const std::string& word) {
  if (const auto type = parse_dtype(word)) return *type;
  throw InputError(
      "unknown DTYPE \"" + word +
      "\": use float64, float32, tf32, float16, bfloat16, float8, int8 or another torch type");
}

inline double peak_argument(const std::string& text, const std::string& flag) {
  const double value = to_double(text).value_or(0);
  if (value < 1e-6 || value > 1e12)
    throw InputError(flag + " needs a positive number, not \"" + text + '"');
  return value;
}

class Command {
 public:
  explicit Command(CLI::App& app) {
    const auto action = [&](const char* flag, Words& words, const char* operands, const char* help,
                            int least, int most) {
      app.add_option(flag, words, help)->expected(least, most)->option_text(operands);
    };
    action("--analysis", analysis_, "FILE [DTYPE]", "Time, FLOPs and bandwidth of each kernel", 1,
           2);
    action("--diff", diff_, "FILE1 LABEL1 FILE2 LABEL2 [DTYPE]",
           "What changed, largest change first", 4, 5);
    action("-a,--augment_trace", augment_, "IN OUT [DTYPE]",
           "Copy a trace, adding kernel_flop and kernel_num_gb", 2, 3);
    action("--combine", combine_, "IN1 IN2 [IN3 ...] OUT", "Join traces into one", 1, -1);

    app.add_option("--name_limit", view_.name_limit,
                   "Characters of a name in the table (default 40)")
        ->option_text("N");
    app.add_option("--group_by", group_, "kernel (default) or operator")
        ->check(CLI::IsMember({"kernel", "operator", "op"}))
        ->option_text("KEY");
    app.add_option("--sort", sort_,
                   "time (default), mean, count, flops, bytes, tflops, bandwidth or name")
        ->option_text("KEY");
    top_option_ =
        app.add_option("--top", top_, "Only the first N rows of each device")->option_text("N");
    CLI::Option* json = app.add_flag("--json", json_, "Print JSON");
    app.add_flag("--csv", csv_, "Print CSV")->excludes(json);
    html_option_ =
        app.add_option("--html", html_, "Write a page with a roofline to FILE, or print it")
            ->expected(0, 1)
            ->option_text("[FILE]");

    app.add_flag("--ignore_conv_padding", options_.ignore_conv_padding,
                 "Count convolution FLOPs without padding, as PyTorch's tool does");
    app.add_option("--peak_tflops", peak_tflops_,
                   "Peak TFLOP/s, for one type or for all; repeatable")
        ->option_text("[DTYPE=]N");
    app.add_option("--peak_gbps", peak_gbps_, "Peak memory bandwidth in GB/s")->option_text("N");
    app.add_option("--threads", options_.threads,
                   "Threads for reading (default: one for each processor, up to 8)")
        ->check(CLI::Range(1, 64))
        ->option_text("N");
    app.footer(
        "DTYPE is only for what the trace does not record, such as bfloat16, tf32 or fp8.\n"
        "Actions may be given together. An output whose name ends in .gz is compressed.\n"
        "Exit status: 0 done, 2 bad usage or input.");
  }

  /// Actions run in the same order as in PyTorch's tool.
  void run() {
    check();
    read_settings();
    const Options for_diff = options_with(diff_, 4);
    const Options for_analysis = options_with(analysis_, 1);
    const Options for_augment = options_with(augment_, 2);
    if (!diff_.empty())
      show({diff_[1], load(diff_[0], for_diff)}, {diff_[3], load(diff_[2], for_diff)});
    if (!analysis_.empty()) show({analysis_[0], load(analysis_[0], for_analysis)});
    if (!augment_.empty()) warn(augment_[0] + ": ", augment(augment_[0], augment_[1], for_augment));
    if (!combine_.empty()) {
      const Words inputs(combine_.begin(), combine_.end() - 1);
      warn("", combine({inputs.begin(), inputs.end()}, combine_.back()));
      (json_ || csv_ || prints_page() ? std::cerr : std::cout)
          << printable("Successfully combined " + join(inputs, ", ") + " into " + combine_.back())
          << '\n';
    }
    if (!std::cout.flush()) throw InputError("cannot write to standard output");
  }

 private:
  using Words = std::vector<std::string>;

  [[nodiscard]] bool wants_page() const { return html_option_->count() > 0; }
  [[nodiscard]] bool prints_page() const { return wants_page() && html_.empty(); }

  void check() const {
    const int reports = (analysis_.empty() ? 0 : 1) + (diff_.empty() ? 0 : 1);
    if ((json_ || csv_ || wants_page()) && reports != 1) {
      throw InputError("--json, --csv and --html need one of --analysis and --diff");
    }
    if (prints_page() && (json_ || csv_))
      throw InputError("with --json or --csv, --html needs a FILE");
    if (reports == 0 && augment_.empty() && combine_.empty()) {
      std::cerr << "fxbench-trace: nothing to do. Try --analysis FILE, or --help.\n";
    }
    // So that `--combine rank*.json`, with OUT forgotten, does not destroy the last rank.
    const auto is_output = [&](const std::string& input) {
      return fxbench::detail::is_same_file(input, combine_.back());
    };
    if (combine_.size() > 2 && std::none_of(combine_.begin(), combine_.end() - 1, is_output) &&
        is_other_trace(combine_.back())) {
      throw InputError("the last name after --combine is the output, and " + combine_.back() +
                       " holds a trace: name another file, or delete that one");
    }
    // The same for `--augment_trace rank*.json` with two ranks.
    if (!augment_.empty() && !fxbench::detail::is_same_file(augment_[0], augment_[1]) &&
        is_unaugmented_trace(augment_[1])) {
      throw InputError("the second name after --augment_trace is the output, and " + augment_[1] +
                       " holds a trace: name another file, or delete that one");
    }
    // `--html TRACE` is an easy slip, and must not cost the user a trace.
    const std::string extension = lower_case(std::filesystem::path(html_).extension().string());
    const auto is_page = [&](const Words& words, std::size_t i) {
      return i < words.size() && fxbench::detail::is_same_file(words[i], html_);
    };
    if (extension == ".json" || extension == ".gz" || is_page(analysis_, 0) || is_page(diff_, 0) ||
        is_page(diff_, 2)) {
      throw InputError("--html names the page to write, and " + html_ + " looks like a trace");
    }
  }

  void read_settings() {
    if (view_.name_limit == 0) view_.name_limit = View{}.name_limit;
    if (top_option_->count() > 0 && top_ < 1)
      throw InputError("--top needs a number of at least 1");
    view_.top = static_cast<std::size_t>(top_);
    view_.by = group_ == "kernel" ? GroupBy::kernel : GroupBy::op;
    const Words keys{"time",  "mean",   "count",     "flops",
                     "bytes", "tflops", "bandwidth", "name"};  // As in SortBy.
    const auto key = std::ranges::find(keys, sort_);
    if (key == keys.end()) throw InputError("--sort needs one of " + join(keys, ", "));
    view_.sort = static_cast<SortBy>(key - keys.begin());

    if (!peak_gbps_.empty())
      options_.peaks.bytes_per_s = 1e9 * peak_argument(peak_gbps_, "--peak_gbps");
    for (const std::string& setting : peak_tflops_) {
      const std::size_t sign = setting.find('=');
      const double rate = 1e12 * peak_argument(setting.substr(sign + 1), "--peak_tflops");
      if (sign != std::string::npos) {
        options_.peaks.flops_per_s[dtype_argument(setting.substr(0, sign))] = rate;
        continue;
      }
      for (std::size_t i = 0; i < dtype_facts.size(); ++i)
        options_.peaks.flops_per_s.emplace(static_cast<Dtype>(i), rate);
    }
  }

  [[nodiscard]] Options options_with(const Words& words, std::size_t place) const {
    Options options = options_;
    if (place < words.size()) options.dtype = dtype_argument(words[place]);
    return options;
  }

  static void warn(const std::string& prefix, const Words& warnings) {
    for (const std::string& warning : warnings)
      std::cerr << "fxbench-trace: warning: " << printable(prefix + warning) << '\n';
  }

  static Analysis load(const std::string& path, const Options& options) {
    Analysis analysis = analyze(path, options);
    warn(path + ": ", analysis.warnings);
    return analysis;
  }

  void put_page(const std::string& page) const {
    if (prints_page()) {
      std::cout << page;
    } else {
      fxbench::detail::write_file(html_, page);
    }
  }

  void show(const Labelled& trace) const {
    if (wants_page()) put_page(analysis_html(trace, view_));
    if (prints_page()) return;
    std::cout << (json_  ? analysis_json
                  : csv_ ? analysis_csv
                         : analysis_text)(trace.analysis, view_);
  }

  void show(const Labelled& before, const Labelled& after) const {
    if (wants_page()) put_page(diff_html(before, after, view_));
    if (prints_page()) return;
    std::cout << (json_ ? diff_json : csv_ ? diff_csv : diff_text)(before, after, view_);
  }

  Words analysis_, diff_, augment_, combine_, peak_tflops_;
  std::string group_ = "kernel";
  std::string sort_ = "time";
  std::string html_, peak_gbps_;
  int top_ = 0;
  bool json_ = false;
  bool csv_ = false;
  CLI::Option* html_option_ = nullptr;
  CLI::Option* top_option_ = nullptr;
  Options options_;
  View view_;
};

}  // namespace detail

/// Gives the exit status: 0 when done, 2 for bad usage or input.
inline int main(int argc, const char* const* argv) {
  CLI::App app("FLOPs, bandwidth, diff and combine for PyTorch profiler traces.", "fxbench-trace");
  try {
    detail::Command command(app);
    try {
      app.parse(argc, argv);
    } catch (const CLI::Success& help) {
      return app.exit(help);
    } catch (const CLI::ExtrasError& error) {
      throw InputError(error.what() + std::string(". Try --analysis FILE, or --help."));
    }
    command.run();
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "fxbench-trace: " << fxbench::detail::printable(error.what()) << '\n';
    return 2;
  }
}

}  // namespace fxbench::trace
