// Backward on a device after Python has replaced autograd's engine. A pretend device stands in for
// a GPU, since autograd gives threads to every kind but the CPU.
#pragma once

#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <ATen/ops/ones.h>
#include <c10/core/impl/FakeGuardImpl.h>
#include <torch/csrc/autograd/custom_function.h>

#include <array>
#include <thread>

#include <fxbench/subject/detail/inputs.hpp>

#include <fxbench/doctest.hpp>

namespace autograd_cases {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

struct Hooks : at::PrivateUse1HooksInterface {
  [[nodiscard]] bool hasPrimaryContext(c10::DeviceIndex /*index*/) const override { return false; }
  [[nodiscard]] bool isBuilt() const override { return true; }
  [[nodiscard]] bool isAvailable() const override { return true; }
};

inline void add_pretend_device() {
  static const c10::impl::FakeGuardImpl<at::kPrivateUse1> guard;
  static Hooks hooks;
  const c10::impl::DeviceGuardImplRegistrar registered(at::kPrivateUse1, &guard);
  c10::register_privateuse1_backend("pretend");
  at::RegisterPrivateUse1HooksInterface(&hooks);
}

inline at::Tensor on_pretend_device() {
  static std::array<float, 4> values{};
  c10::Storage storage({}, sizeof values, at::DataPtr(values.data(), {at::kPrivateUse1, 0}));
  at::Tensor tensor = at::detail::make_tensor<c10::TensorImpl>(
      std::move(storage), c10::DispatchKeySet(c10::DispatchKey::PrivateUse1),
      caffe2::TypeMeta::Make<float>());
  tensor.unsafeGetTensorImpl()->set_sizes_contiguous({4});
  return tensor;
}

struct ToDevice : torch::autograd::Function<ToDevice> {
  static inline std::thread::id backward_thread;

  static at::Tensor forward(AutogradContext* /*context*/, const at::Tensor& /*input*/) {
    return on_pretend_device();
  }
  static variable_list backward(AutogradContext* /*context*/, const variable_list& /*gradients*/) {
    backward_thread = std::this_thread::get_id();
    return {at::ones({4})};
  }
};

struct ToHost : torch::autograd::Function<ToHost> {
  static at::Tensor forward(AutogradContext* /*context*/, const at::Tensor& /*input*/) {
    return at::ones({4});
  }
  static variable_list backward(AutogradContext* /*context*/, const variable_list& /*gradients*/) {
    return {on_pretend_device()};
  }
};

TEST_CASE("backward still reaches a device when Python starts after a first backward pass") {
  add_pretend_device();
  const at::Tensor x = at::ones({4}).requires_grad_();
  fxbench::detail::Inputs inputs({x}, {false});
  const auto gradient = [&] { return inputs.backward({ToHost::apply(ToDevice::apply(x))}).at(0); };
  CHECK(gradient().equal(at::ones({4})));
  CHECK(ToDevice::backward_thread != std::this_thread::get_id());

  fxbench::detail::python::Namespace().exec("import torch");
  CHECK(gradient().equal(at::ones({4})));
  CHECK(gradient().equal(at::ones({4})));
}

}  // namespace autograd_cases
