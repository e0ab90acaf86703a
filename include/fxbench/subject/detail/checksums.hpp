// Notices writes to a program's inputs without a copy of them.
#pragma once

#include <ATen/ops/cat.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>
#include <utility>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/subject/detail/layout.hpp>
#include <fxbench/subject/program.hpp>

namespace fxbench::detail {

/// A hash of the tensor's storage that needs no copy of it. The 64-bit words are laid out in rows,
/// and summed by row and by column, so that a change of order shows too.
FXBENCH_LAZY std::size_t checksum(const at::Tensor& tensor) {
  if (layout_of(tensor).address == 0 || (!tensor.is_cpu() && !tensor.is_cuda())) return 0;
  constexpr std::int64_t width = 4093;  // A prime, so that it seldom divides a stride.
  const c10::InferenceMode mode;
  const at::Tensor bytes =
      tensor.new_empty({0}, tensor.options().dtype(at::kByte)).set_(tensor.storage());
  const std::int64_t rows = bytes.numel() / (8 * width);
  Tensors parts{bytes.slice(0, rows * 8 * width)};
  if (rows > 0) {
    const at::Tensor words =
        bytes.slice(0, 0, rows * 8 * width).view(at::kLong).view({rows, width});
    parts.insert(parts.end(), {words.sum(0), words.sum(1)});
  }
  for (at::Tensor& part : parts) part = part.view(at::kByte);
  const at::Tensor host = at::cat(parts).cpu();
  const std::string_view digest(static_cast<const char*>(host.const_data_ptr()), host.nbytes());
  return std::hash<std::string_view>{}(digest);
}

/// Comparing with eager's inputs shows nothing when they are the same tensors, so checksums do.
class Checksums {
 public:
  FXBENCH_LAZY explicit Checksums(Program program) : program_(std::move(program)) {
    program_.restore();
    for (const at::Tensor& input : program_.inputs()) sums_.push_back(checksum(input));
  }

  /// The inputs that `restore` does not bring back to what they were.
  FXBENCH_LAZY [[nodiscard]] std::vector<std::size_t> changed() const {
    program_.restore();
    std::vector<std::size_t> inputs;
    for (std::size_t i = 0; i < sums_.size(); ++i) {
      if (sums_[i] != checksum(program_.inputs()[i])) inputs.push_back(i);
    }
    return inputs;
  }

 private:
  Program program_;
  std::vector<std::size_t> sums_;
};

}  // namespace fxbench::detail
