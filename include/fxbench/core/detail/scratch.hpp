// A temporary folder that removes itself.
#pragma once

#include <boost/core/noncopyable.hpp>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <system_error>

#include <fxbench/core/detail/file.hpp>

namespace fxbench::detail {

class ScratchFolder : boost::noncopyable {
 public:
  ScratchFolder() : ScratchFolder(std::filesystem::temp_directory_path() / "fxbench-") {}

  /// Its path begins with `prefix`.
  explicit ScratchFolder(const std::filesystem::path& prefix) {
    std::string pattern = prefix.string() + "XXXXXX";
    if (::mkdtemp(pattern.data()) == nullptr) throw file_error("create", pattern);
    path_ = pattern;
  }
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace fxbench::detail
