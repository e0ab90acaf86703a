// What a live tensor has beside its values: its type, and its place in memory.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/subject/detail/tensors.hpp>
#include <fxbench/subject/detail/wrappers.hpp>

namespace fxbench::detail {

struct Layout {
  std::string type = "Tensor";  ///< Or the name of a subclass, or of a sparse layout.
  at::Device device = at::kCPU;
  std::uintptr_t address = 0;  ///< Zero unless it is an ordinary tensor that has elements.
  std::int64_t element_bytes = 1;
  std::vector<std::int64_t> sizes{};
  std::vector<std::int64_t> strides{};

  /// One past its last byte.
  [[nodiscard]] std::uintptr_t end() const {
    std::int64_t last = 0;
    for (std::size_t i = 0; i < sizes.size(); ++i) last += (sizes[i] - 1) * strides[i];
    return address + static_cast<std::uintptr_t>((last + 1) * element_bytes);
  }

  bool operator==(const Layout&) const = default;
};

/// The name of the tensor's Python class, or empty if it has none or PyTorch does not tell.
inline std::string python_type(const at::Tensor& tensor) {
  if (is_wrapper(tensor)) return wrapper_type(tensor);
  PyObject* object = python_object(tensor);
  const std::string name = object != nullptr ? Py_TYPE(object)->tp_name : "";
  return name.substr(name.rfind('.') + 1);
}

FXBENCH_LAZY Layout layout_of(const at::Tensor& tensor) {
  if (!tensor.defined()) return {};
  Layout layout{.device = tensor.device()};
  const bool wrapper = is_wrapper(tensor);
  const std::string type = python_type(tensor);
  if (!type.empty() && type != "Parameter") layout.type = type;
  if (tensor.layout() != at::kStrided) layout.type = c10::str(tensor.layout(), ' ', layout.type);
  if (wrapper || tensor.is_nested() || tensor.layout() != at::kStrided || !tensor.has_storage())
    return layout;
  if (tensor.numel() > 0)
    layout.address = reinterpret_cast<std::uintptr_t>(tensor.const_data_ptr());
  layout.element_bytes = tensor.element_size();
  layout.sizes = tensor.sizes().vec();
  layout.strides = tensor.strides().vec();
  return layout;
}

/// Whether the spans of memory meet. Two columns of one matrix do, though they share no element.
inline bool spans_meet(const Layout& a, const Layout& b) {
  return a.address != 0 && b.address != 0 && a.device == b.device && a.address < b.end() &&
         b.address < a.end();
}

FXBENCH_LAZY bool share_an_element(const Layout& a, const Layout& b) {
  if (!spans_meet(a, b)) return false;
  if (a.address == b.address || a.element_bytes != b.element_bytes) return true;
  const std::uintptr_t start = std::min(a.address, b.address);
  const auto elements = [&](std::uintptr_t address) {
    return static_cast<std::int64_t>(address - start) / a.element_bytes;
  };
  const at::Tensor marks = at::zeros({elements(std::max(a.end(), b.end()))}, at::kBool);
  compact(marks.as_strided(a.sizes, a.strides, elements(a.address))).fill_(true);
  return compact(marks.as_strided(b.sizes, b.strides, elements(b.address)))
      .any()
      .template item<bool>();
}

/// The stride of a dimension of size one means nothing.
inline bool same_strides(const Layout& a, const Layout& b) {
  if (a.address == 0 || b.address == 0 || a.sizes != b.sizes) return true;
  for (std::size_t i = 0; i < a.sizes.size(); ++i) {
    if (a.sizes[i] > 1 && a.strides[i] != b.strides[i]) return false;
  }
  return true;
}

}  // namespace fxbench::detail
