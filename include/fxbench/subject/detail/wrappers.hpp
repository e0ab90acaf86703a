// Asks subclasses.py about tensor subclasses, whose parts only Python can reach.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

#include <ATen/core/Tensor.h>

#include <fxbench/core/error.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/python/interpreter.hpp>
#include <fxbench/subject/detail/tensors.hpp>
#include <fxbench/torch/detail/modules.hpp>

namespace fxbench::detail {

inline bool is_wrapper(const at::Tensor& tensor) {
  return tensor.defined() && tensor.key_set().has(c10::DispatchKey::Python);
}

/// The tensor's Python object, borrowed. Null if it has none, or if PyTorch does not tell.
template <class Tensor>
PyObject* python_object(const Tensor& tensor) {
  const auto* slot = tensor.unsafeGetTensorImpl()->pyobj_slot();
  if constexpr (requires { slot->load_pyobj(); }) return slot->load_pyobj();
  return nullptr;
}

/// Calls a function of subclasses.py, with the lock held. An undefined tensor is None.
template <class... Arguments>
python::Object ask_about(const char* function, const Arguments&... arguments) {
  static python::Object& functions = *new python::Object();  // The lock guards it. Never freed.
  if (functions.get() == nullptr)
    functions = python::Namespace(torch_modules().source("subclasses")).call("globals");
  const auto object = []<class Value>(const Value& value) {
    if constexpr (std::is_same_v<Value, at::Tensor>) {
      PyObject* found = value.defined() ? python_object(value) : Py_None;
      if (found == nullptr) throw Skipped("this PyTorch does not give a tensor subclass's object");
      return python::Object(Py_NewRef(found));
    } else {
      return python::Object(PyLong_FromSize_t(value));
    }
  };
  return python::Object(PyObject_CallFunctionObjArgs(
      PyDict_GetItemString(functions.get(), function), object(arguments).get()..., nullptr));
}

inline at::Tensor tensor_of(const python::Object& tensor) {
  return tensors_of(python::Object(Py_BuildValue("[O]", tensor.get())))[0];
}

/// The plain tensor that a subclass is compared by. Any other tensor stays as it is.
FXBENCH_LAZY at::Tensor unwrapped(const at::Tensor& tensor) {
  if (!is_wrapper(tensor)) return tensor;
  const python::Lock lock;
  return tensor_of(ask_about("values_of", tensor));
}

FXBENCH_LAZY std::string wrapper_type(const at::Tensor& wrapper) {
  const python::Lock lock;
  return ask_about("type_name", wrapper).str();
}

FXBENCH_LAZY at::Tensor wrapper_gradient(const at::Tensor& output, const at::Tensor& known,
                                         std::size_t seed) {
  const python::Lock lock;
  return tensor_of(ask_about("wrapper_gradient", output, known, seed));
}

FXBENCH_LAZY std::int64_t total_bytes(const Tensors& tensors) {
  std::int64_t bytes = 0;
  for (const at::Tensor& given : tensors) {
    if (!given.defined()) continue;
    const at::Tensor tensor = unwrapped(given);
    const bool strided = tensor.layout() == at::kStrided;
    bytes += (strided ? compact(tensor.detach()) : tensor).numel() * tensor.element_size();
  }
  return bytes;
}

}  // namespace fxbench::detail
