// Keeps a report safe on disk while it is being made.
#pragma once

#include <cstdio>
#include <filesystem>
#include <string>
#include <vector>

#include <fxbench/core/detail/file.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/report/file.hpp>

namespace fxbench::detail {

/// One line for each finished step, as a partial report. Rewriting report.json after every step
/// would take time quadratic in the number of graphs.
class Journal {
 public:
  explicit Journal(const std::filesystem::path& folder) : path_(folder / ".journal") {}

  /// A line cut short by a crash is left out.
  FXBENCH_LAZY [[nodiscard]] std::vector<Report> read() const {
    std::vector<Report> steps;
    if (!std::filesystem::exists(path_)) return steps;
    for (const std::string& line : split(read_file(path_), '\n')) {
      try {
        steps.push_back(decoded<Report>(parse_json(line), Missing::default_value));
      } catch (const InputError&) {
        // That step is measured again.
      }
    }
    return steps;
  }

  FXBENCH_LAZY void append(const Report& step) const {
    const std::string line = '\n' + dump_line(encode(step));
    const File file(std::fopen(path_.c_str(), "abe"));
    if (!file || std::fwrite(line.data(), 1, line.size(), file.get()) != line.size() ||
        std::fflush(file.get()) != 0) {
      throw file_error("write", path_);
    }
  }

  void remove() const { std::filesystem::remove(path_); }

 private:
  std::filesystem::path path_;
};

}  // namespace fxbench::detail
