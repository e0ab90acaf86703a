// Stops each system call that would change a file by its name, until another thread has answered.
#pragma once

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <future>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <fxbench/core/detail/socket.hpp>
#include <fxbench/core/lazy.hpp>

namespace fxbench::detail {

struct FileCall {
  enum class Kind : std::uint8_t { open, make_folder, other };
  Kind kind = Kind::other;
  std::vector<std::filesystem::path> paths{};  ///< Those that it changes. Empty if unknown.
  int flags = 0;                               ///< Of `open`.
  mode_t mode = 0;                             ///< Of what it may create.
  pid_t thread = 0;
};

struct FileAnswer {
  bool goes_ahead = false;  ///< Otherwise it changes nothing, and succeeds if `error` is zero.
  int error = 0;
  Descriptor opened{};  ///< What an `open` gets in place of its file.
};

using FileDecision = std::function<FileAnswer(const FileCall&)>;

#ifdef SECCOMP_IOCTL_NOTIF_ADDFD

/// Which arguments of a system call hold what. -1 is none.
struct FileCallForm {
  long number;
  FileCall::Kind kind;
  bool relative;  ///< Each path follows the descriptor of its folder.
  std::array<int, 2> paths;
  int flags = -1;  ///< A mode follows them. A new folder has only that.
};

inline std::vector<FileCallForm> file_call_forms() {
  using enum FileCall::Kind;
  return {
      {SYS_openat, open, true, {1, -1}, 2},        {SYS_mkdirat, make_folder, true, {1, -1}, 2},
      {SYS_unlinkat, other, true, {1, -1}},        {SYS_renameat, other, true, {1, 3}},
      {SYS_renameat2, other, true, {1, 3}},        {SYS_linkat, other, true, {3, -1}},
      {SYS_symlinkat, other, true, {2, -1}},       {SYS_truncate, other, false, {0, -1}},
      {SYS_openat2, other, false, {-1, -1}},       {SYS_io_uring_setup, other, false, {-1, -1}},
#ifdef SYS_open
      {SYS_open, open, false, {0, -1}, 1},         {SYS_creat, open, false, {0, -1}},
      {SYS_mkdir, make_folder, false, {0, -1}, 1}, {SYS_rmdir, other, false, {0, -1}},
      {SYS_unlink, other, false, {0, -1}},         {SYS_rename, other, false, {0, 1}},
      {SYS_link, other, false, {1, -1}},           {SYS_symlink, other, false, {1, -1}},
#endif
  };
}

/// Opening a file to read it, and all work on open files, go on at full speed.
FXBENCH_LAZY std::vector<sock_filter> file_call_filter() {
  constexpr std::uint16_t load = BPF_LD | BPF_W | BPF_ABS;
  constexpr std::uint16_t equals = BPF_JMP | BPF_JEQ | BPF_K;
  const sock_filter stop{BPF_RET | BPF_K, 0, 0, SECCOMP_RET_USER_NOTIF};
  const sock_filter allow{BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW};
  std::vector<sock_filter> code{{load, 0, 0, offsetof(seccomp_data, nr)}};
  for (const FileCallForm& form : file_call_forms()) {
    const auto number = static_cast<std::uint32_t>(form.number);
    if (form.kind == FileCall::Kind::open && form.flags >= 0) {
      const auto flags = static_cast<std::uint32_t>(offsetof(seccomp_data, args) +
                                                    (8 * static_cast<std::size_t>(form.flags)));
      code.insert(code.end(), {{equals, 0, 4, number},
                               {load, 0, 0, flags},
                               {BPF_JMP | BPF_JSET | BPF_K, 0, 1, O_ACCMODE | O_CREAT | O_TRUNC},
                               stop,
                               allow});
    } else {
      code.insert(code.end(), {{equals, 0, 1, number}, stop});
    }
  }
  code.push_back(allow);
  return code;
}

FXBENCH_LAZY FileCall read_file_call(const seccomp_notif& stopped) {
  static const std::vector<FileCallForm> forms = file_call_forms();
  const FileCallForm& form = *std::find_if(
      forms.begin(), forms.end(), [&](const auto& one) { return one.number == stopped.data.nr; });
  const auto argument = [&](int place) { return stopped.data.args[place]; };
  FileCall call{.kind = form.kind,
                .flags = form.flags < 0 ? O_WRONLY | O_CREAT | O_TRUNC
                                        : static_cast<int>(argument(form.flags)),
                .thread = static_cast<pid_t>(stopped.pid)};
  if (form.flags >= 0)
    call.mode =
        static_cast<mode_t>(argument(form.flags + (form.kind == FileCall::Kind::open ? 1 : 0)));
  const std::filesystem::path process = "/proc/" + std::to_string(stopped.pid);
  const Descriptor memory(::open((process / "mem").c_str(), O_RDONLY | O_CLOEXEC));
  for (const int place : form.paths) {
    if (place < 0) continue;
    std::array<char, PATH_MAX + 1> name{};
    if (::pread(memory.get(), name.data(), PATH_MAX, static_cast<off_t>(argument(place))) <= 0)
      return {};
    const int folder = form.relative ? static_cast<int>(argument(place - 1)) : AT_FDCWD;
    call.paths.push_back(process / (folder == AT_FDCWD ? "cwd" : "fd/" + std::to_string(folder)) /
                         name.data());
  }
  return call;
}

FXBENCH_LAZY void answer_file_call(int listener, std::uint64_t id, const FileCall& call,
                                   const FileAnswer& answer) {
  seccomp_notif_resp reply{.id = id, .val = 0, .error = -answer.error, .flags = 0};
  if (answer.goes_ahead) reply.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
  if (answer.opened.get() >= 0) {
    seccomp_notif_addfd given{.id = id,
                              .flags = 0,
                              .srcfd = static_cast<std::uint32_t>(answer.opened.get()),
                              .newfd = 0,
                              .newfd_flags = static_cast<std::uint32_t>(call.flags & O_CLOEXEC)};
    reply.val = ::ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD, &given);
    if (reply.val < 0) reply.error = -EROFS;
  }
  ::ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &reply);
}

/// Answers until no thread is left that could call.
FXBENCH_LAZY void answer_file_calls(const Descriptor& listener, const FileDecision& decide) {
  for (pollfd waiting{listener.get(), POLLIN, 0}; (waiting.revents & ~POLLIN) == 0;) {
    seccomp_notif stopped{};
    if (::poll(&waiting, 1, -1) <= 0 || waiting.revents != POLLIN ||
        ::ioctl(listener.get(), SECCOMP_IOCTL_NOTIF_RECV, &stopped) != 0) {
      continue;
    }
    const FileCall call = read_file_call(stopped);
    answer_file_call(listener.get(), stopped.id, call, decide(call));
  }
}

/// For good, in this thread or in all, and in the threads and processes that they start. `decide`
/// runs on a thread of its own, and must make no such call. Returns false if the system cannot.
FXBENCH_LAZY bool intercept_file_calls(bool all_threads, FileDecision decide) {
  std::promise<Descriptor> listener;
  std::thread([given = listener.get_future(), decide = std::move(decide)]() mutable {
    if (const Descriptor own = given.get(); own.get() >= 0) answer_file_calls(own, decide);
  }).detach();
  std::vector<sock_filter> code = file_call_filter();
  const sock_fprog program{static_cast<std::uint16_t>(code.size()), code.data()};
  ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  // Without SPEC_ALLOW, some kernels slow the thread down to guard against speculation.
  const unsigned long flags =
      SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW |
      (all_threads ? SECCOMP_FILTER_FLAG_TSYNC | SECCOMP_FILTER_FLAG_TSYNC_ESRCH : 0);
  const auto number =
      static_cast<int>(::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program));
  listener.set_value(Descriptor(number));
  return number >= 0;
}

#else

inline bool intercept_file_calls(bool /*all_threads*/, const FileDecision& /*decide*/) {
  return false;
}

#endif

}  // namespace fxbench::detail
