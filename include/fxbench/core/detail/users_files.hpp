// Tells a user's files from those that a process makes for its own passing use.
#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <string>
#include <system_error>
#include <utility>

#include <fxbench/core/detail/caches.hpp>
#include <fxbench/core/lazy.hpp>

namespace fxbench::detail {

/// Every file and folder is the user's, but for fxbench's caches, Python's bytecode, this process's
/// output, and the temporary ones that were noted.
class UsersFiles {
 public:
  FXBENCH_LAZY UsersFiles() {
    for (const auto& part : cache_parts()) note_other(part);
    others_.insert({"/proc", "/sys"});
    std::error_code ignored;
    temporary_ = {"/tmp", "/dev/shm", resolved(std::filesystem::temp_directory_path(ignored))};
    for (const char* output : {"/proc/self/fd/1", "/proc/self/fd/2"}) note_output(output);
  }

  void note_other(const std::filesystem::path& folder) { others_.insert(resolved(folder)); }

  /// For a file that the process had open before any of the program ran.
  void note_output(const std::filesystem::path& path) {
    if (struct stat file{}; ::stat(path.c_str(), &file) == 0)
      outputs_.emplace(file.st_dev, file.st_ino);
  }

  /// For a new name that is made as `mkstemp` and `mkdtemp` make theirs.
  FXBENCH_LAZY void note_private(const std::filesystem::path& path) {
    const std::filesystem::path place = resolved(path);
    if (temporary_.contains(place.parent_path()) && ::access(place.c_str(), F_OK) != 0)
      private_.insert(place.native());
  }

  /// The path need not exist.
  FXBENCH_LAZY [[nodiscard]] bool contains(const std::filesystem::path& path) const {
    if (struct stat file{}; ::stat(path.c_str(), &file) == 0) {
      const bool stored = (S_ISREG(file.st_mode) || S_ISDIR(file.st_mode)) && file.st_nlink > 0;
      if (!stored || outputs_.contains({file.st_dev, file.st_ino})) return false;
    }
    std::filesystem::path place = resolved(path);
    if (place.native().starts_with("/dev/shm/sem.")) return false;
    // A worker that cuts a graph saves the values of its parts as "values-0123456789ab.pt".
    const std::string name = place.filename();
    if (name.starts_with("values-") && name.find(".pt") == 19) return false;
    // Compilers add an ending to a temporary file's name for their output.
    const auto begins_it = [&](const std::string& own) { return place.native().starts_with(own); };
    if (std::any_of(private_.begin(), private_.end(), begins_it)) return false;
    for (; place.has_relative_path(); place = place.parent_path()) {
      if (others_.contains(place) || place.filename() == "__pycache__") return false;
    }
    return true;
  }

 private:
  static std::filesystem::path resolved(const std::filesystem::path& path) {
    std::error_code ignored;
    const std::filesystem::path place = std::filesystem::weakly_canonical(path, ignored);
    return place.has_filename() ? place : place.parent_path();
  }

  std::set<std::filesystem::path> others_;
  std::set<std::filesystem::path> temporary_;
  std::set<std::string> private_;
  std::set<std::pair<dev_t, ino_t>> outputs_;
};

}  // namespace fxbench::detail
