// A layer over the user's folders that takes all writes, and ends with the processes that see it.
#pragma once

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cstddef>
#include <filesystem>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include <fxbench/core/detail/caches.hpp>
#include <fxbench/core/detail/file.hpp>
#include <fxbench/core/detail/socket.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/core/text.hpp>

namespace fxbench::detail {

using Paths = std::vector<std::filesystem::path>;

/// A name for an open file that is short, and needs no quoting.
inline std::string path_through(const Descriptor& open) {
  return "/proc/self/fd/" + std::to_string(open.get());
}

/// It is for a process that has one thread, and holds for all that this goes on to start.
class PrivateLayer {
 public:
  /// Covers as much around each of `places` as is the user's own. `store` is an empty folder that
  /// takes the writes. Gives the folders that it has covered, which are none if the system refuses.
  FXBENCH_LAZY static Paths enter(const Paths& places, const Paths& left_real,
                                  const std::filesystem::path& store) {
    const std::filesystem::path here = std::filesystem::current_path();
    const uid_t user = ::geteuid();
    const gid_t group = ::getegid();
    Paths tops = tops_of(places);
    if (::unshare(CLONE_NEWNS) != 0 && !enter_as(user, group)) return {};
    if (::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0) return {};
    const auto open = [](const std::filesystem::path& path) {
      return Descriptor(::open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    };
    // A layer cannot lie inside what it covers, nor on every kind of file system.
    std::filesystem::create_directories(store / "memory");
    ::mount("tmpfs", (store / "memory").c_str(), "tmpfs", 0, nullptr);
    const Descriptor on_disk = open(store);
    const Descriptor in_memory = open(store / "memory");
    std::vector<Descriptor> real;
    for (const std::filesystem::path& folder : left_real) real.push_back(open(folder));
    std::size_t number = 0;
    std::erase_if(tops, [&](const std::filesystem::path& top) {
      const std::string name = '/' + std::to_string(number++);
      const Descriptor lower = open(top);
      return (is_inside(store, top) || !cover(top, lower, path_through(on_disk) + name)) &&
             !cover(top, lower, path_through(in_memory) + name);
    });
    for (std::size_t i = 0; i < real.size(); ++i)
      ::mount(path_through(real[i]).c_str(), left_real[i].c_str(), nullptr, MS_BIND | MS_REC,
              nullptr);
    std::filesystem::current_path(here);
    return tops;
  }

 private:
  static bool enter_as(uid_t user, gid_t group) {
    if (::unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0) return false;
    const auto set = [](const std::string& name, const std::string& text) {
      const Descriptor file(::open(("/proc/self/" + name).c_str(), O_WRONLY | O_CLOEXEC));
      return ::write(file.get(), text.data(), text.size()) > 0;
    };
    const auto itself = [](unsigned id) {
      return std::to_string(id) + ' ' + std::to_string(id) + " 1";
    };
    return set("setgroups", "deny") && set("uid_map", itself(user)) &&
           set("gid_map", itself(group));
  }

  FXBENCH_LAZY static Paths mount_points() {
    Paths points;
    for (const std::string& line : split(read_file("/proc/self/mounts"), '\n')) {
      if (const std::vector<std::string> words = split(line, ' '); words.size() > 1)
        points.emplace_back(boost::replace_all_copy(words[1], "\\040", " "));
    }
    return points;
  }

  /// A layer would hide what is mounted below it, and cannot change a folder of another user's.
  FXBENCH_LAZY static Paths tops_of(const Paths& places) {
    const Paths mounts = mount_points();
    const auto is_one_piece = [&](const std::filesystem::path& folder) {
      return folder.has_relative_path() &&
             std::none_of(mounts.begin(), mounts.end(),
                          [&](auto& point) { return point != folder && is_inside(point, folder); });
    };
    const auto is_own = [](const std::filesystem::path& folder) {
      struct stat facts{};
      return ::stat(folder.c_str(), &facts) == 0 &&
             (::geteuid() == 0 || (facts.st_mode & S_ISVTX) != 0 ||
              (facts.st_uid == ::geteuid() && facts.st_gid == ::getegid()));
    };
    Paths tops;
    for (const std::filesystem::path& place : places) {
      std::error_code ignored;
      std::filesystem::path top =
          std::filesystem::weakly_canonical(std::filesystem::absolute(place), ignored);
      while (top.has_relative_path() && !std::filesystem::is_directory(top, ignored))
        top = top.parent_path();
      const bool is_device = is_inside(top, "/dev") && !is_inside(top, "/dev/shm");
      if (is_device || is_inside(top, "/proc") || is_inside(top, "/sys") || !is_own(top) ||
          !is_one_piece(top))
        continue;
      while (is_own(top.parent_path()) && is_one_piece(top.parent_path())) top = top.parent_path();
      if (std::any_of(tops.begin(), tops.end(), [&](auto& known) { return is_inside(top, known); }))
        continue;
      std::erase_if(tops, [&](auto& known) { return is_inside(known, top); });
      tops.push_back(top);
    }
    return tops;
  }

  static bool cover(const std::filesystem::path& top, const Descriptor& lower,
                    const std::string& own) {
    struct stat facts{};
    ::stat(top.c_str(), &facts);
    for (const char* part : {"", "/upper", "/work"}) ::mkdir((own + part).c_str(), 0700);
    ::chmod((own + "/upper").c_str(), facts.st_mode & 07777U);
    const std::string options =
        "lowerdir=" + path_through(lower) + ",upperdir=" + own + "/upper,workdir=" + own + "/work,";
    // Only with the first can a folder be renamed, and only the second works in a user namespace.
    const auto mounts = [&](const char* more) {
      return ::mount("overlay", top.c_str(), "overlay", 0, (options + more).c_str()) == 0;
    };
    return mounts("redirect_dir=on") || mounts("userxattr");
  }
};

}  // namespace fxbench::detail
