// Keeps the values that a check makes up out of the user's files.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>
#include <boost/core/noncopyable.hpp>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include <fxbench/core/detail/file_calls.hpp>
#include <fxbench/core/detail/keeper.hpp>
#include <fxbench/core/detail/mappings.hpp>
#include <fxbench/core/detail/users_files.hpp>
#include <fxbench/core/error.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/core/text.hpp>

namespace fxbench::detail {

/// It gives the program nameless stand-ins for the files that it would write.
///
/// A program may keep a value and write it a hundred calls later. So in a worker that lasts from
/// the first made-up value to the end of the process. In the user's own process it can only hold
/// for one thread of ours, and for as long as that runs.
class FileGuard {
 public:
  static FileGuard& of_this_process() {
    static auto* guard = new FileGuard;  // Its thread outlives every destructor.
    return *guard;
  }

  /// Comes before the program runs. Only the first call counts.
  FXBENCH_LAZY void start(bool in_worker) {
    if (users_) return;
    users_.emplace();
    for (const auto& open : open_for_writing("self")) users_->note_output(open);
    in_worker_ = in_worker;
    if (in_worker) watching_ = intercept();
  }

  [[nodiscard]] bool is_in_worker() const { return in_worker_; }

  /// Outside a worker, `divert` must be called from within this. It needs a thread that ends with
  /// it.
  FXBENCH_LAZY void watch_this_thread(const std::function<void()>& work) {
    static std::mutex one_at_a_time;
    const std::scoped_lock lock(one_at_a_time);
    struct End {
      FileGuard* guard;
      ~End() { guard->watching_ = guard->diverting_ = guard->diverted_ = false; }
    } const end{this};
    watching_ = intercept();
    work();
  }

  /// Throws Skipped, with the reason, if made-up values could reach a file.
  FXBENCH_LAZY void divert() {
    if (diverting_) return;
    if (!watching_) throw left_out("this system cannot keep them out of files");
    const std::scoped_lock lock(mutex_);
    for (const pid_t child : descendants_of(::getpid())) {
      if (const auto file = file_written_by(std::to_string(child)))
        throw left_out("a process that it started writes to " + *file);
    }
    if (in_worker_) {
      for (const std::filesystem::path& open : open_for_writing("self")) {
        replace(open);
        diverted_ = true;
      }
      for (const MappedFile& mapping : mapped_for_writing("self")) replace(mapping);
    } else if (const auto file = file_written_by("self")) {
      throw left_out("this process writes to " + *file);
    }
    diverting_ = true;
  }

  static Skipped left_out(const std::string& why) {
    return Skipped{"calls with made-up values are left out, since " + why};
  }

  /// The names of the user's files that were written to, or would have been. Empty for none.
  [[nodiscard]] std::string written_files() const {
    const std::scoped_lock lock(mutex_);
    return join(written_, ", ");
  }

  /// While it lives, this thread runs the program, or else a timer, whose files are its own.
  class Running : boost::noncopyable {
   public:
    enum class Code : std::uint8_t { program, timer };
    explicit Running(Code code)
        : before_(guard_->timer_thread_.exchange(code == Code::timer ? ::gettid() : 0)) {}
    ~Running() { guard_->timer_thread_ = before_; }

   private:
    FileGuard* guard_ = &of_this_process();
    pid_t before_;
  };

  /// From now on, what lies in this folder is written as usual.
  void leave_alone(const std::filesystem::path& folder) {
    const std::scoped_lock lock(mutex_);
    users_->note_other(folder);
  }

  /// From now on, even ordinary calls get stand-ins for the files that `is_kept` holds for.
  void keep_out_of(std::function<bool(const std::filesystem::path&)> is_kept) {
    const std::scoped_lock lock(mutex_);
    is_kept_ = std::move(is_kept);
  }

  [[nodiscard]] bool has_diverted() const { return diverted_; }
  [[nodiscard]] bool is_diverting() const { return diverting_; }

 private:
  /// A larger file is not copied, and its stand-in can only be read.
  static constexpr off_t most_copied = off_t{1} << 28;

  FXBENCH_LAZY bool intercept() {
    return intercept_file_calls(in_worker_, [this](const FileCall& call) { return decide(call); });
  }

  FXBENCH_LAZY FileAnswer decide(const FileCall& call) {
    using enum FileCall::Kind;
    const std::scoped_lock lock(mutex_);
    if (call.paths.empty()) return {.goes_ahead = !diverting_, .error = diverting_ ? ENOSYS : 0};
    const std::filesystem::path& path = call.paths.back();
    if (call.kind == open ? (call.flags & O_EXCL) != 0 && call.mode == (S_IRUSR | S_IWUSR)
                          : call.kind == make_folder && call.mode == S_IRWXU) {
      users_->note_private(path);
    }
    const auto is_users = [&](const auto& one) { return users_->contains(one); };
    if (call.thread == timer_thread_ ||
        std::none_of(call.paths.begin(), call.paths.end(), is_users))
      return {.goes_ahead = true};
    std::error_code ignored;
    const auto status = std::filesystem::status(path, ignored);
    const bool creates = (call.flags & O_CREAT) != 0;
    // These fail, or make a file with no name.
    const bool changes_nothing =
        call.kind == open ? is_directory(status) ||
                                (exists(status) ? creates && (call.flags & O_EXCL) != 0 : !creates)
                          : call.kind == make_folder && exists(status);
    if (changes_nothing) return {.goes_ahead = true};
    note(path);
    if (diverting_) {
      diverted_ = true;
    } else if (!is_kept_ || std::none_of(call.paths.begin(), call.paths.end(), is_kept_)) {
      return {.goes_ahead = true};
    }
    if (call.kind != open) return {};
    Descriptor opened = stand_in(path, call.flags);
    return {.error = opened.get() < 0 ? EROFS : 0, .opened = std::move(opened)};
  }

  FXBENCH_LAZY void note(const std::filesystem::path& path) {
    std::error_code ignored;
    constexpr std::size_t most = 6;
    const std::string name =
        valid_utf8(std::filesystem::weakly_canonical(path, ignored).filename().string());
    if (written_.size() <= most && std::count(written_.begin(), written_.end(), name) == 0)
      written_.push_back(written_.size() < most ? name : "and more");
  }

  /// It holds the file's contents if it is opened to be read too.
  FXBENCH_LAZY static Descriptor stand_in(const std::filesystem::path& path, int flags) {
    const bool reads = (flags & O_ACCMODE) != O_WRONLY && (flags & O_TRUNC) == 0;
    Descriptor original(reads ? ::open(path.c_str(), O_RDONLY | O_CLOEXEC) : -1);
    struct stat file{};
    if (::fstat(original.get(), &file) == 0 && file.st_size > most_copied) return original;
    Descriptor copy(::memfd_create("fxbench-stand-in", MFD_CLOEXEC));
    while (::sendfile(copy.get(), original.get(), nullptr, most_copied) > 0) {
    }
    ::lseek(copy.get(), 0, SEEK_SET);
    ::fcntl(copy.get(), F_SETFL, flags & O_APPEND);
    return copy;
  }

  /// `open` is a descriptor's name in /proc.
  FXBENCH_LAZY void replace(const std::filesystem::path& open) {
    const int number = std::stoi(open.filename());
    note(open);
    const Descriptor other = stand_in(open, ::fcntl(number, F_GETFL));
    ::lseek(other.get(), ::lseek(number, 0, SEEK_CUR), SEEK_SET);
    if (::dup3(other.get(), number, ::fcntl(number, F_GETFD) == 0 ? 0 : O_CLOEXEC) < 0)
      throw left_out("it writes to " + join(written_, ", "));
  }

  /// Only the pages that are written to from now on take memory.
  FXBENCH_LAZY void replace(const MappedFile& mapping) {
    note(mapping.path);
    const Descriptor file(::open(mapping.path.c_str(), O_RDONLY | O_CLOEXEC));
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    if (::mmap(reinterpret_cast<void*>(mapping.start), mapping.end - mapping.start,
               mapping.protection, MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, file.get(),
               mapping.offset) == MAP_FAILED) {
      throw left_out("it writes to " + join(written_, ", "));
    }
  }

  FXBENCH_LAZY [[nodiscard]] std::vector<std::filesystem::path> open_for_writing(
      const std::string& process) const {
    std::vector<std::filesystem::path> found;
    std::error_code ignored;
    for (const auto& link :
         std::filesystem::directory_iterator("/proc/" + process + "/fd", ignored)) {
      // The link's own rights are the descriptor's.
      const auto rights = link.symlink_status(ignored).permissions();
      if ((rights & std::filesystem::perms::owner_write) != std::filesystem::perms::none &&
          link.is_regular_file(ignored) && users_->contains(link)) {
        found.push_back(link);
      }
    }
    return found;
  }

  FXBENCH_LAZY [[nodiscard]] std::vector<MappedFile> mapped_for_writing(
      const std::string& process) const {
    std::vector<MappedFile> found = mapped_files(process);
    std::erase_if(found, [&](const MappedFile& one) {
      return !one.shared || (one.protection & PROT_WRITE) == 0 ||
             ::access(one.path.c_str(), F_OK) != 0 || !users_->contains(one.path);
    });
    return found;
  }

  FXBENCH_LAZY [[nodiscard]] std::optional<std::string> file_written_by(
      const std::string& process) const {
    std::error_code ignored;
    if (const auto open = open_for_writing(process); !open.empty())
      return std::filesystem::read_symlink(open[0], ignored).filename();
    if (const auto mapped = mapped_for_writing(process); !mapped.empty())
      return std::filesystem::path(mapped[0].path).filename();
    return std::nullopt;
  }

  std::optional<UsersFiles> users_;
  std::function<bool(const std::filesystem::path&)> is_kept_;
  bool in_worker_ = false;
  std::atomic<bool> watching_ = false;
  std::atomic<bool> diverting_ = false;
  std::atomic<bool> diverted_ = false;
  std::atomic<pid_t> timer_thread_ = 0;
  mutable std::mutex mutex_;
  std::vector<std::string> written_;
};

}  // namespace fxbench::detail
