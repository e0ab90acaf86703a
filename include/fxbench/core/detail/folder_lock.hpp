// Keeps a second writer out of an output folder.
#pragma once

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <boost/core/noncopyable.hpp>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>
#include <vector>

#include <fxbench/core/detail/file.hpp>
#include <fxbench/core/error.hpp>

namespace fxbench::detail {

/// Makes the folder if need be, and removes it again if it stays empty. The kernel drops the lock
/// when the process ends, however it ends, so a file that a killed run leaves blocks nobody.
class FolderLock : boost::noncopyable {
 public:
  /// Throws InputError if someone else holds the folder.
  explicit FolderLock(const std::filesystem::path& folder)
      : path_(std::filesystem::absolute(folder) / ".fxbench-lock") {
    namespace fs = std::filesystem;
    std::error_code error;
    if (fs::exists(folder, error) && !fs::is_directory(folder, error))
      throw InputError(folder.string() + " is not a folder");
    for (fs::path missing = path_.parent_path(); !fs::exists(missing, error) && !error;
         missing = missing.parent_path()) {
      made_.push_back(missing);
    }
    while (!try_lock(folder)) {
    }
  }

  ~FolderLock() {
    ::unlink(path_.c_str());
    file_.reset();
    for (const std::filesystem::path& folder : made_) ::rmdir(folder.c_str());
  }

 private:
  /// False if the last holder removed the file between our opening and locking it.
  bool try_lock(const std::filesystem::path& folder) {
    std::error_code error;
    std::filesystem::create_directories(folder, error);
    if (error) throw InputError("cannot write " + folder.string() + ": " + error.message());
    file_.reset(std::fopen(path_.c_str(), "ae"));
    if (!file_) throw file_error("write", folder);
    // Any other error comes from a file system without locks, where a report must still work.
    if (::flock(::fileno(file_.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      throw InputError("another fxbench is writing to " + folder.string() +
                       "; wait for it, or choose another folder");
    }
    return std::filesystem::exists(path_, error) && !is_unlinked();
  }

  [[nodiscard]] bool is_unlinked() const {
    struct stat facts{};
    return ::fstat(::fileno(file_.get()), &facts) == 0 && facts.st_nlink == 0;
  }

  std::filesystem::path path_;
  std::vector<std::filesystem::path> made_;  ///< The deepest first.
  File file_;
};

}  // namespace fxbench::detail
