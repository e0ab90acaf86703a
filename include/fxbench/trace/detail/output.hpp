// Writes a trace whole or not at all, gzipped if its name ends in .gz.
#pragma once

#include <zlib.h>
#include <boost/core/noncopyable.hpp>

#include <filesystem>
#include <new>
#include <string>
#include <string_view>

#include <fxbench/core/detail/file.hpp>
#include <fxbench/core/error.hpp>
#include <fxbench/trace/detail/input.hpp>

namespace fxbench::trace::detail {

class Output : boost::noncopyable {
 public:
  explicit Output(const std::filesystem::path& path)
      : file_(path), gzip_(path.extension() == ".gz") {
    if (gzip_ && deflateInit2(&stream_, Z_BEST_SPEED, Z_DEFLATED, 16 + MAX_WBITS, 8,
                              Z_DEFAULT_STRATEGY) != Z_OK) {
      throw std::bad_alloc();
    }
  }
  ~Output() {
    if (gzip_) deflateEnd(&stream_);
  }

  void write(std::string_view bytes) {
    pending_ += bytes;
    if (pending_.size() >= default_chunk) flush(Z_NO_FLUSH);
  }

  void commit() {
    flush(Z_FINISH);
    file_.commit();
  }

 private:
  void flush(int mode) {
    if (gzip_) {
      pack(mode);
    } else {
      file_.write(pending_);
    }
    pending_.clear();
  }

  void pack(int mode) {
    std::string packed(default_chunk, '\0');
    stream_.next_in = reinterpret_cast<Bytef*>(pending_.data());
    stream_.avail_in = static_cast<uInt>(pending_.size());
    for (stream_.avail_out = 0; stream_.avail_out == 0;) {
      stream_.next_out = reinterpret_cast<Bytef*>(packed.data());
      stream_.avail_out = static_cast<uInt>(packed.size());
      if (deflate(&stream_, mode) == Z_STREAM_ERROR) throw Error("zlib could not compress");
      file_.write(std::string_view(packed).substr(0, packed.size() - stream_.avail_out));
    }
  }

  fxbench::detail::AtomicFile file_;
  bool gzip_;
  z_stream stream_{};
  std::string pending_;
};

/// Damaged parts are not copied, so writing over such an input would lose them for good.
inline void refuse_to_replace(const std::filesystem::path& damaged,
                              const std::filesystem::path& output) {
  if (fxbench::detail::is_same_file(damaged, output)) {
    throw InputError(damaged.string() + " is damaged, so it is kept: choose another output file");
  }
}

}  // namespace fxbench::trace::detail
