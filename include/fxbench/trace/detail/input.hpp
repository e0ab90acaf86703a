// Streams a plain or gzipped file through a window of bounded size.
#pragma once

#include <zlib.h>
#include <boost/core/noncopyable.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <new>
#include <string>
#include <system_error>
#include <vector>

#include <fxbench/core/detail/file.hpp>
#include <fxbench/core/error.hpp>
#include <fxbench/trace/detail/scanner.hpp>

namespace fxbench::trace::detail {

/// Small enough to stay in a core's L2 cache between the read and the scan.
inline constexpr std::size_t default_chunk = std::size_t{256} << 10U;

/// The uncompressed bytes of a file. Gzip is told by its first bytes, not by the name.
class Input : boost::noncopyable {
 public:
  explicit Input(const std::filesystem::path& path)
      : path_(path), file_(std::fopen(path.c_str(), "rbe")) {
    if (!file_) throw fxbench::detail::file_error("read", path);
    refill();
    gzip_ = stream_.avail_in >= 2 && packed_[0] == 0x1F && packed_[1] == 0x8B;
    if (gzip_ && inflateInit2(&stream_, 16 + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  ~Input() {
    if (gzip_) inflateEnd(&stream_);
  }

  /// Gives fewer than `size` bytes only at the end.
  std::size_t read(char* into, std::size_t size) {
    if (gzip_) return unpack(into, size);
    const std::size_t held = std::min<std::size_t>(size, stream_.avail_in);
    std::memcpy(into, stream_.next_in, held);
    stream_.next_in += held;
    stream_.avail_in -= static_cast<uInt>(held);
    return held + read_file(into + held, size - held);
  }

  /// The size of a regular file that is not gzipped, in which `seek` works. Otherwise 0.
  [[nodiscard]] std::uint64_t plain_size() const {
    std::error_code error;
    const std::uint64_t size = std::filesystem::file_size(path_, error);
    return gzip_ || error ? 0 : size;
  }

  void seek(std::uint64_t offset) {
    stream_.avail_in = 0;
    if (fseeko(file_.get(), static_cast<off_t>(offset), SEEK_SET) != 0) {
      throw fxbench::detail::file_error("read", path_);
    }
  }

  /// What was wrong with the compression, or nothing.
  [[nodiscard]] const std::string& fault() const { return fault_; }

 private:
  std::size_t read_file(void* into, std::size_t size) {
    if (std::feof(file_.get()) != 0) return 0;
    const std::size_t count = std::fread(into, 1, size, file_.get());
    if (std::ferror(file_.get()) != 0) throw fxbench::detail::file_error("read", path_);
    return count;
  }

  bool refill() {
    stream_.next_in = packed_.data();
    stream_.avail_in = static_cast<uInt>(read_file(packed_.data(), packed_.size()));
    return stream_.avail_in > 0;
  }

  std::size_t unpack(char* into, std::size_t size) {
    stream_.next_out = reinterpret_cast<Bytef*>(into);
    stream_.avail_out = static_cast<uInt>(size);
    while (stream_.avail_out > 0 && fault_.empty()) {
      const bool has_input = stream_.avail_in > 0 || refill();
      if (member_ended_) {  // Another member may follow, or zeros as padding.
        if (!has_input || *stream_.next_in == 0) break;
        inflateReset(&stream_);
      }
      const int status = inflate(&stream_, Z_NO_FLUSH);
      member_ended_ = status == Z_STREAM_END;
      if (status == Z_BUF_ERROR) {
        fault_ = "the gzip data is cut short";
      } else if (status != Z_OK && !member_ended_) {
        fault_ = std::string("the gzip data is damaged (") +
                 (stream_.msg != nullptr ? stream_.msg : zError(status)) +
                 "), so figures may be wrong";
      }
    }
    return size - stream_.avail_out;
  }

  std::filesystem::path path_;
  fxbench::detail::File file_;
  std::vector<Bytef> packed_ = std::vector<Bytef>(std::size_t{16} << 10U);
  z_stream stream_{};
  bool gzip_ = false;
  bool member_ended_ = false;
  std::string fault_;
};

/// The text from the cursor on, as far as it has been read, followed by `padding` zero bytes.
class Window {
 public:
  Window(Input& input, std::size_t chunk) : input_(input), chunk_(chunk), buffer_(padding) {}

  [[nodiscard]] const char* cursor() const { return buffer_.data() + cursor_; }
  [[nodiscard]] const char* end() const { return buffer_.data() + size_; }
  [[nodiscard]] std::size_t available() const { return size_ - cursor_; }
  [[nodiscard]] std::uint64_t offset() const { return dropped_ + cursor_; }
  [[nodiscard]] bool holds_the_rest() const { return ended_; }

  void move_to(const char* p) { cursor_ = static_cast<std::size_t>(p - buffer_.data()); }

  /// Moves to a byte of a plain file.
  void jump(std::uint64_t offset) {
    input_.seek(offset);
    dropped_ = offset;
    cursor_ = size_ = 0;
    extend();
  }

  /// Drops what is behind the cursor and at least doubles what is ahead. Pointers become invalid.
  void extend() {
    const std::size_t kept = available();
    const std::size_t wanted =
        std::max(std::min(chunk_, 4096 + 2 * buffer_.size()), kept);  // Small files stay cheap.
    std::memmove(buffer_.data(), cursor(), kept);
    buffer_.resize(std::max(buffer_.size(), kept + wanted + padding));
    const std::size_t count = input_.read(buffer_.data() + kept, wanted);
    dropped_ += cursor_;
    cursor_ = 0;
    size_ = kept + count;
    ended_ = count < wanted;
    std::memset(buffer_.data() + size_, 0, padding);
  }

  /// Whether `count` bytes are available, after reading more if need be.
  bool ensure(std::size_t count) {
    while (available() < count && !ended_) extend();
    return available() >= count;
  }

 private:
  Input& input_;
  std::size_t chunk_;
  std::vector<char> buffer_;
  std::size_t cursor_ = 0;
  std::size_t size_ = 0;
  std::uint64_t dropped_ = 0;
  bool ended_ = false;
};

/// Rewriting a trace takes two passes, which a pipe cannot give.
inline void require_rereadable(const std::filesystem::path& path) {
  std::error_code ignored;  // Opening the file reports the cause.
  if (std::filesystem::is_other(path, ignored)) {
    throw InputError(path.string() + " must be read twice, so it has to be a regular file");
  }
}

}  // namespace fxbench::trace::detail
