// Reading files, and writing them whole or not at all.
#pragma once

#include <fcntl.h>
#include <unistd.h>
#include <boost/core/noncopyable.hpp>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <random>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include <fxbench/core/error.hpp>

namespace fxbench::detail {

struct CloseFile {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

/// "cannot <verb> <path>: <what errno says>"
inline InputError file_error(const char* verb, const std::filesystem::path& path) {
  const std::string cause = std::generic_category().message(errno);
  return InputError{std::string("cannot ") + verb + ' ' + path.string() + ": " + cause};
}

inline bool is_inside(const std::filesystem::path& path, const std::filesystem::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first ==
         folder.end();
}

/// Whether it belongs to an installed Python package.
inline bool is_installed(const std::filesystem::path& path) {
  return std::any_of(path.begin(), path.end(), [](const std::filesystem::path& part) {
    return part == "site-packages" || part == "dist-packages";
  });
}

/// False if either is missing.
inline bool is_same_file(const std::filesystem::path& a, const std::filesystem::path& b) {
  std::error_code missing;
  return std::filesystem::equivalent(a, b, missing);
}

class BlockReader {
 public:
  explicit BlockReader(std::filesystem::path path)
      : path_(std::move(path)), file_(std::fopen(path_.c_str(), "rbe")) {
    if (!file_) throw file_error("read", path_);
  }

  /// A full block but at the file's end, and then nothing. It is valid until the next call.
  std::string_view next() {
    const std::size_t size = std::fread(block_.data(), 1, block_.size(), file_.get());
    if (std::ferror(file_.get()) != 0) throw file_error("read", path_);
    return {block_.data(), size};
  }

 private:
  std::filesystem::path path_;
  File file_;
  std::array<char, 1U << 16U> block_{};
};

inline std::string read_file(const std::filesystem::path& path) {
  BlockReader file(path);
  std::string text;
  for (std::string_view block = file.next(); !block.empty(); block = file.next()) text += block;
  return text;
}

/// Makes the folder that is to hold `file`.
inline void make_folder_for(const std::filesystem::path& file) {
  std::error_code error;
  if (file.has_parent_path()) std::filesystem::create_directories(file.parent_path(), error);
  if (error) throw InputError("cannot write " + file.string() + ": " + error.message());
}

/// Permissions of a new file, from which the umask is taken.
inline constexpr auto for_anyone = static_cast<std::filesystem::perms>(0666);
inline constexpr auto for_its_owner = static_cast<std::filesystem::perms>(0600);

/// Writes under a temporary name. Only `commit` makes the file appear at `path`.
class AtomicFile : boost::noncopyable {
 public:
  explicit AtomicFile(std::filesystem::path path, std::filesystem::perms access = for_anyone)
      : path_(std::move(path)),
        temporary_(path_.parent_path() /
                   (".fxbench-" + std::to_string(std::random_device{}()) + ".tmp")) {
    make_folder_for(path_);
    std::error_code ignored;  // Opening the file reports the cause.
    if (std::filesystem::is_other(path_, ignored)) {
      throw InputError("cannot write " + path_.string() + ": it is not a regular file");
    }
    const int made = ::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                            static_cast<mode_t>(access));
    if (made >= 0) file_.reset(::fdopen(made, "wb"));
    if (!file_) throw file_error("write", path_);
  }
  ~AtomicFile() { ::unlink(temporary_.c_str()); }

  void write(std::string_view bytes) {
    if (bytes.empty()) return;
    if (std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size()) {
      throw file_error("write", path_);
    }
  }

  void commit() {
    if (std::fclose(file_.release()) != 0 || std::rename(temporary_.c_str(), path_.c_str()) != 0) {
      throw file_error("write", path_);
    }
  }

 private:
  std::filesystem::path path_;
  std::filesystem::path temporary_;
  File file_;
};

inline void write_file(const std::filesystem::path& path, std::string_view text,
                       std::filesystem::perms access = for_anyone) {
  AtomicFile file(path, access);
  file.write(text);
  file.commit();
}

/// The copy has those of the source's permissions that are `allowed`, and never had more.
inline void copy_whole_file(const std::filesystem::path& source,
                            const std::filesystem::path& target,
                            std::filesystem::perms allowed = std::filesystem::perms::all) {
  BlockReader from(source);
  const std::filesystem::perms access = std::filesystem::status(source).permissions() & allowed;
  AtomicFile to(target, access);
  for (std::string_view block = from.next(); !block.empty(); block = from.next()) to.write(block);
  to.commit();
  std::error_code ignored;  // Some file systems have no permissions.
  std::filesystem::permissions(target, access, ignored);
}

}  // namespace fxbench::detail
