// What the subcommands share: the policies, progress, Ctrl-C and option types.
#pragma once

#include <atomic>
#include <csignal>
#include <iostream>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>

#include <fxbench/core/accuracy.hpp>
#include <fxbench/core/detail/console.hpp>
#include <fxbench/core/enum.hpp>
#include <fxbench/core/text.hpp>
#include <fxbench/core/units.hpp>
#include <fxbench/core/verdict.hpp>
#include <fxbench/trial/detail/catalog.hpp>

namespace fxbench::detail {

inline constexpr int exit_gate_failed = 1;
inline constexpr int exit_bad_input = 2;
inline constexpr int exit_interrupted = 130;

struct CommandContext {
  Catalog catalog{};
  std::vector<std::string> default_specs{};
  std::vector<std::string> default_timers{};
  std::vector<std::string> after_dashes{};  ///< The arguments after `--`.
  int status = 0;
};

inline void print_progress(const std::string& line) {
  show_progress('[' + format_fixed(now().count(), 0) + " s] " + printable(line));
}

/// From now on the first Ctrl-C or SIGTERM sets the flag. A second one ends the program at once.
inline const std::atomic<bool>* stop_on_interrupt() {
  static std::atomic<bool> stop = false;
  struct sigaction action{};
  action.sa_handler = [](int) { stop = true; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  ::sigaction(SIGINT, &action, nullptr);
  ::sigaction(SIGTERM, &action, nullptr);
  return &stop;
}

template <NamedEnum Enum>
CLI::Option* add_choice(CLI::App& app, const std::string& flag, Enum& value,
                        const std::string& help) {
  const auto views = enum_names(value);
  const std::vector<std::string> names(views.begin(), views.end());
  const auto set = [&value, names](const std::string& text) {
    value = static_cast<Enum>(std::find(names.begin(), names.end(), text) - names.begin());
  };
  return app.add_option_function<std::string>(flag, set, help)
      ->check(CLI::IsMember(names))
      ->default_str(std::string(to_string(value)));
}

inline CLI::Option* add_duration(CLI::App& app, const std::string& flag, Seconds& value,
                                 const std::string& help) {
  const auto set = [&value, flag](const std::string& text) {
    try {
      value = parse_duration(text);
    } catch (const InputError& error) {
      throw InputError(flag + ": " + error.what());
    }
  };
  return app.add_option_function<std::string>(flag, set, help)
      ->type_name("TIME")
      ->default_str(value == Seconds{} ? "0" : format_time(value));
}

/// One comma-separated argument, so that a positional after it is not swallowed.
inline CLI::Option* add_list(CLI::App& app, const std::string& flag,
                             std::vector<std::string>& values, const std::string& help) {
  const auto set = [&values](const std::string& text) { values = split(text, ','); };
  return app.add_option_function<std::string>(flag, set, help)
      ->type_name("A,B")
      ->default_str(join(values, ","));
}

inline void add_tolerance(CLI::App& app, Tolerance& tolerance) {
  app.add_option("--rtol", tolerance.rtol, "Times differ if |a-b| > max(rtol*max(a,b), atol)")
      ->capture_default_str();
  add_duration(app, "--atol", tolerance.atol, "Such as 5us; a bare number is seconds");
}

inline void add_check_tolerance(CLI::App& app, CheckTolerance& tolerance) {
  app.add_option_function<double>(
      "--check-rtol", [&tolerance](double value) { tolerance.rtol = value; },
      "Each element must be within atol + rtol*|eager's|, in place of the default limits");
  app.add_option_function<double>(
      "--check-atol", [&tolerance](double value) { tolerance.atol = value; },
      "By default --check-rtol times the tensor's RMS");
}

inline void add_jobs(CLI::App& app, int& jobs) {
  app.add_option("-j,--jobs", jobs, "Processes that compile at once; by default 3/4 of the cores")
      ->check(CLI::Range(1, 256));
}

inline void add_overwrite(CLI::App& app, Overwrite& overwrite) {
  app.add_flag_callback(
      "--overwrite", [&overwrite] { overwrite = Overwrite::yes; },
      "Replace files of the same name. An old report's unedited scripts go with it");
}

}  // namespace fxbench::detail
