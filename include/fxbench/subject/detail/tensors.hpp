// Small tensor helpers, and the way from Python's tensors to LibTorch's.
#pragma once

#include <boost/core/noncopyable.hpp>
#include <cstdint>
#include <mutex>
#include <vector>

#include <ATen/Context.h>
#include <ATen/core/Generator.h>
#include <ATen/core/Tensor.h>

#include <fxbench/python/interpreter.hpp>
#include <fxbench/subject/function.hpp>

namespace fxbench::detail {

/// The tensors in a Python list, with an undefined one for None. Going by address spares us
/// libtorch_python.
inline Tensors tensors_of(const python::Object& list) {
  const python::Lock lock;
  using Pointer = c10::intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>;
  Tensors tensors;
  for (Py_ssize_t i = 0; i < PyList_Size(list.get()); ++i) {
    if (PyList_GetItem(list.get(), i) == Py_None) {
      tensors.emplace_back();
      continue;
    }
    const python::Object number(PyObject_GetAttrString(PyList_GetItem(list.get(), i), "_cdata"));
    auto* address = static_cast<c10::TensorImpl*>(PyLong_AsVoidPtr(number.get()));
    tensors.emplace_back(Pointer::reclaim_copy(address));
  }
  return tensors;
}

/// The same elements with broadcast dimensions cut to one, so that it can be written to.
inline at::Tensor compact(at::Tensor tensor) {
  for (std::int64_t dim = 0; dim < tensor.dim(); ++dim) {
    if (tensor.stride(dim) == 0 && tensor.size(dim) > 1) tensor = tensor.narrow(dim, 0, 1);
  }
  return tensor;
}

inline bool is_inexact(const at::Tensor& tensor) {
  return tensor.is_floating_point() || tensor.is_complex();
}

/// A view that was made under no_grad requires a gradient, but leads nowhere.
inline bool is_differentiable(const at::Tensor& tensor) {
  return tensor.defined() && tensor.requires_grad() && !(tensor.is_leaf() && tensor.is_view());
}

inline at::Generator seeded_generator(at::Device device, std::uint64_t seed) {
  at::Generator generator = at::globalContext().defaultGenerator(device).clone();
  generator.set_current_seed(seed);
  return generator;
}

/// Seeds PyTorch's random numbers on the CPU and on `device`, and puts them back afterwards.
class SeedScope : boost::noncopyable {
 public:
  SeedScope(at::Device device, std::uint64_t seed) {
    add(at::kCPU, seed);
    if (!device.is_cpu()) add(device, seed);
  }
  ~SeedScope() {
    try {
      for (Stream& stream : streams_) stream.generator.set_state(stream.before);
    } catch (const c10::Error&) {
      // A generator refuses only inside a CUDA graph capture that has already failed.
    }
  }

  [[nodiscard]] bool numbers_were_drawn() const {
    for (const Stream& stream : streams_) {
      if (!stream.generator.get_state().equal(stream.seeded)) return true;
    }
    return false;
  }

 private:
  struct Stream {
    at::Generator generator;
    at::Tensor before;
    at::Tensor seeded;
  };

  void add(at::Device device, std::uint64_t seed) {
    at::Generator generator = at::globalContext().defaultGenerator(device);
    const std::scoped_lock lock(generator.mutex());
    const at::Tensor before = generator.get_state();
    generator.set_current_seed(seed);
    streams_.push_back({generator, before, generator.get_state()});
  }

  std::vector<Stream> streams_;
};

}  // namespace fxbench::detail
