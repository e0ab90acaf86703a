// Working on large tensors a piece at a time, and keeping copies of them out of the way.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/view_as_real.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
#include <boost/core/noncopyable.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <system_error>
#include <utility>

#include <fxbench/core/detail/mappings.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/cuda/detail/device.hpp>
#include <fxbench/subject/detail/attempt.hpp>
#include <fxbench/subject/detail/layout.hpp>
#include <fxbench/subject/detail/tensors.hpp>
#include <fxbench/subject/detail/wrappers.hpp>

namespace fxbench::detail {

/// A temporary file that holds a tensor's elements.
struct Mapping {
  void* address;
  std::size_t bytes;

  static void close(void* context) {
    const std::unique_ptr<Mapping> mapping(static_cast<Mapping*>(context));
    ::munmap(mapping->address, mapping->bytes);
  }

  /// Gives back the memory that reading took, if the tensor is in such a file.
  static void release(const at::Tensor& tensor) {
    if (!tensor.defined() || !tensor.is_cpu() || !tensor.has_storage()) return;
    const auto* mapping = tensor.storage().data_ptr().cast_context<Mapping>(&close);
    if (mapping != nullptr) ::madvise(mapping->address, mapping->bytes, MADV_DONTNEED);
  }
};

/// Calls `visit` with matching pieces of tensors that have one size, in row-major order. Any but
/// the first may be undefined. With a `device`, the pieces are brought there.
FXBENCH_LAZY void for_each_piece(const Tensors& alike,
                                 const std::function<void(const Tensors&)>& visit,
                                 std::optional<at::Device> device = {}) {
  const at::Tensor& first = alike[0];
  // The CPU is fastest within its caches, and a GPU with few launches.
  const std::int64_t most = device.value_or(first.device()).is_cpu() ? 1 << 17 : 1 << 23;
  if (first.numel() == 0) return;
  if (first.numel() <= most) {
    Tensors pieces = alike;
    for (at::Tensor& piece : pieces) {
      if (device && piece.defined()) piece = piece.to(*device);
    }
    visit(pieces);
    std::for_each(alike.begin(), alike.end(), Mapping::release);
    return;
  }
  std::int64_t dim = 0;
  while (first.size(dim) == 1) ++dim;
  const std::int64_t step = std::max<std::int64_t>(1, most / (first.numel() / first.size(dim)));
  for (std::int64_t start = 0; start < first.size(dim); start += step) {
    Tensors pieces;
    for (const at::Tensor& whole : alike)
      pieces.push_back(whole.defined() ? whole.slice(dim, start, start + step) : whole);
    for_each_piece(pieces, visit, device);
  }
}

/// The tensor's values as an ordinary dense tensor, outside autograd.
FXBENCH_LAZY at::Tensor plain(const at::Tensor& given) {
  const at::Tensor tensor = unwrapped(given);
  if (tensor.is_nested()) return tensor.values().detach();
  if (tensor.is_quantized()) return tensor.dequantize();
  if (tensor.layout() != at::kStrided) return tensor.detach().to_dense();
  return tensor.detach().resolve_conj().resolve_neg();
}

/// A complex tensor as pairs of reals, and any other as it is.
FXBENCH_LAZY at::Tensor as_real(const at::Tensor& tensor) {
  return tensor.defined() && tensor.is_complex() ? at::view_as_real(tensor) : tensor;
}

/// A read-only copy of a CPU tensor in a file that has no name. Undefined if there is no room.
FXBENCH_LAZY at::Tensor copy_in_file(const at::Tensor& tensor) {
  std::error_code ignored;
  const int file = ::open(std::filesystem::temp_directory_path(ignored).c_str(),
                          O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
  if (file < 0) return {};
  const std::unique_ptr<const int, void (*)(const int*)> closes(
      &file, [](const int* open) { ::close(*open); });
  bool written = true;
  for_each_piece({tensor}, [&](const Tensors& piece) {
    const at::Tensor dense = piece[0].contiguous();
    written = written && ::write(file, dense.const_data_ptr(), dense.nbytes()) ==
                             static_cast<ssize_t>(dense.nbytes());
  });
  void* address =
      written ? ::mmap(nullptr, tensor.nbytes(), PROT_READ, MAP_SHARED, file, 0) : MAP_FAILED;
  if (address == MAP_FAILED) return {};
  return at::for_blob(address, tensor.sizes())
      .context(new Mapping{address, tensor.nbytes()}, &Mapping::close)
      .options(tensor.options())
      .make_tensor();
}

/// The GPU from which `kept` last moved copies to the host, if any.
inline std::optional<at::Device>& crowded_gpu() {
  static thread_local std::optional<at::Device> device;
  return device;
}

/// The device to compare two tensors on. Copies that wait on the host go back in pieces.
inline at::Device working_device(const at::Tensor& a, const at::Tensor& b) {
  if (!a.is_cpu() || !b.is_cpu()) return a.is_cpu() ? b.device() : a.device();
  return a.numel() > (1 << 20) ? crowded_gpu().value_or(a.device()) : a.device();
}

/// Read-only copies that the next call cannot change. Large ones wait one step further away: a
/// GPU's on the host, and the host's in temporary files.
FXBENCH_LAZY Tensors kept(const Tensors& tensors) {
  Tensors copies;
  for (const at::Tensor& tensor : tensors)
    copies.push_back(tensor.defined() ? plain(tensor) : tensor);
  const std::int64_t bytes = total_bytes(copies);
  const auto on_gpu = std::find_if(copies.begin(), copies.end(),
                                   [](const at::Tensor& t) { return t.defined() && t.is_cuda(); });
  const bool crowds_gpu = on_gpu != copies.end() && bytes > (1 << 28) &&
                          bytes > cuda::memory(on_gpu->get_device()).free / 4;
  if (crowds_gpu) crowded_gpu() = on_gpu->device();
  for (at::Tensor& copy : copies) {
    if (!copy.defined()) continue;
    const bool files = bytes > (1 << 27) && copy.is_cpu() && copy.numel() > (1 << 16) &&
                       !copy.key_set().has(c10::DispatchKey::Python);
    const at::Tensor filed = files ? copy_in_file(copy) : at::Tensor();
    copy = filed.defined() ? filed : (crowds_gpu && copy.is_cuda() ? copy.cpu() : copy.clone());
  }
  return copies;
}

FXBENCH_LAZY void copy_in_pieces(const at::Tensor& into, const at::Tensor& from) {
  for_each_piece({into, from}, [](const Tensors& in) { in[0].copy_(in[1]); });
}

/// Writes to a live input, whatever its place in autograd. Both have one layout.
FXBENCH_LAZY void write_values(const at::Tensor& into, const at::Tensor& from) {
  const c10::InferenceMode mode(into.is_inference());
  copy_in_pieces(compact(into.detach()), compact(from.detach()));
}

/// In place. It goes through float64, since fp8 has no kernel for it.
FXBENCH_LAZY void negate(const Tensors& tensors) {
  for (const at::Tensor& tensor : tensors) {
    const c10::InferenceMode mode(tensor.is_inference());
    for_each_piece({as_real(tensor)},
                   [](const Tensors& piece) { piece[0].copy_(piece[0].to(at::kDouble).neg()); });
  }
}

/// Copies of live tensors, which get these values back when it ends. Any may be undefined.
/// Meanwhile, one that lies in a file or in shared memory has private pages.
class SavedValues : boost::noncopyable {
 public:
  FXBENCH_LAZY explicit SavedValues(Tensors tensors) : places_(std::move(tensors)) {
    for (at::Tensor& place : places_) {
      if (!place.defined()) continue;
      place = compact(place.detach());
      const bool borrowed = place.is_cpu() && place.has_storage() && !place.storage().resizable();
      if (const Layout layout = layout_of(place); borrowed && layout.address != 0)
        pages_.add(layout.address, layout.end() - layout.address);
    }
    values_ = kept(places_);
    restore_ = [this] { put_back(); };
  }
  ~SavedValues() { attempt(restore_); }

  /// The live tensors, in a form that can be written to.
  [[nodiscard]] const Tensors& places() const { return places_; }
  [[nodiscard]] const Tensors& values() const { return values_; }

  FXBENCH_LAZY void put_back(std::size_t i) const {
    if (places_[i].defined()) write_values(places_[i], values_[i]);
  }

  FXBENCH_LAZY void put_back() const {
    for (std::size_t i = 0; i < places_.size(); ++i) put_back(i);
  }

 private:
  PrivatePages pages_;
  Tensors places_;
  Tensors values_;
  std::function<void()> restore_;  ///< So that only the units that make one compile it.
};

}  // namespace fxbench::detail
