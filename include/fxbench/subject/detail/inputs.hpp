// A program's live inputs: putting back what a call overwrote, and running backward to them.
#pragma once

#include <algorithm>
#include <atomic>
#include <boost/core/noncopyable.hpp>
#include <cstddef>
#include <exception>
#include <string_view>
#include <utility>
#include <vector>

#include <ATen/ops/empty_like.h>
#include <c10/core/GradMode.h>
#include <c10/core/InferenceMode.h>
#include <torch/csrc/autograd/autograd.h>

#include <fxbench/python/interpreter.hpp>
#include <fxbench/subject/detail/tensors.hpp>
#include <fxbench/subject/detail/wrappers.hpp>

namespace fxbench::detail {

class CallingThreadOnly : boost::noncopyable {
 public:
  CallingThreadOnly() { c10::AutogradState::get_tls_state().set_multithreading_enabled(false); }
  ~CallingThreadOnly() { c10::AutogradState::get_tls_state().set_multithreading_enabled(before_); }

 private:
  bool before_ = c10::AutogradState::get_tls_state().get_multithreading_enabled();
};

/// harness.py does the same in scripts.
class Inputs {
 public:
  /// `holders` has the tensor subclass that each is a part of, if any: it gets the gradient.
  Inputs(Tensors tensors, std::vector<bool> mutated, const Tensors& holders = {})
      : tensors_(std::move(tensors)), mutated_(std::move(mutated)) {
    const c10::InferenceMode normal(false);
    for (std::size_t i = 0; i < tensors_.size(); ++i) {
      at::Tensor target = tensors_[i];
      if (mutated_[i] && target.is_leaf()) {
        const at::Tensor place = compact(target.detach());
        backups_.push_back({place, place.clone()});
      } else if (mutated_[i]) {
        // Writing to it extends its history, so each call starts anew from a leaf of our own.
        const at::Tensor root = target.is_view() ? at::Tensor(target._base()) : target;
        const auto known = std::find_if(backups_.begin(), backups_.end(),
                                        [&](const Backup& b) { return b.place.is_same(root); });
        if (known != backups_.end()) continue;
        target = root.detach().clone().requires_grad_();
        backups_.push_back({root, target});
      }
      if (!target.requires_grad()) continue;
      differentiable_.push_back(!holders.empty() && is_wrapper(holders[i]) ? holders[i] : target);
      differentiable_places_.push_back(i);
    }
  }

  [[nodiscard]] const Tensors& tensors() const { return tensors_; }
  [[nodiscard]] bool is_mutated(std::size_t i) const { return mutated_[i]; }
  [[nodiscard]] bool any_mutated() const { return !backups_.empty(); }
  [[nodiscard]] bool any_differentiable() const { return !differentiable_.empty(); }

  /// Which input each gradient belongs to.
  [[nodiscard]] const std::vector<std::size_t>& differentiable_places() const {
    return differentiable_places_;
  }

  /// From now on, `restore` goes back to what the inputs hold now.
  void keep_present_values() {
    for (const auto& [place, values] : backups_) {
      const c10::InferenceMode mode(values.is_inference());
      values.detach().copy_(place.detach());
    }
  }

  void restore() const {
    for (const auto& [place, values] : backups_) {
      const c10::InferenceMode mode(place.is_inference());
      if (values.requires_grad()) place.detach_();
      place.copy_(values);
    }
  }

  /// The gradient of each differentiable input, undefined if unused. Nothing accumulates.
  Tensors backward(const Tensors& outputs) {
    Tensors roots;
    Tensors gradients;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (!is_differentiable(outputs[i])) continue;
      roots.push_back(outputs[i]);
      gradients.push_back(output_gradient(i, outputs[i]));
    }
    const python::Unlocked unlocked;
    const auto run = [&] {
      return torch::autograd::grad(roots, differentiable_, gradients, /*retain_graph=*/false,
                                   /*create_graph=*/false, /*allow_unused=*/true);
    };
    // Importing torch replaces autograd's engine. If the old one had run, PyTorch gives the new one
    // no GPU threads, and backward can only run on the calling thread.
    static std::atomic<bool> has_threads = true;
    try {
      if (has_threads) return run();
    } catch (const std::exception& error) {
      if (std::string_view(error.what()).find("device_ready_queues_") == std::string_view::npos)
        throw;
      has_threads = false;
    }
    const CallingThreadOnly guard;
    return run();
  }

  /// Makes backward start from the same output gradients as it does for `other`.
  void use_gradients_of(const Inputs& other) { output_gradients_ = other.output_gradients_; }

  /// Random, and the same for every spec. It has the output's layout, so no copy is needed.
  const at::Tensor& output_gradient(std::size_t i, const at::Tensor& output) {
    if (output_gradients_.size() <= i) output_gradients_.resize(i + 1);
    at::Tensor& gradient = output_gradients_[i];
    if (is_wrapper(output)) return gradient = wrapper_gradient(output, gradient, i);
    const bool drawn =
        gradient.defined() && !is_wrapper(gradient) && gradient.sizes() == output.sizes();
    if (drawn && gradient.scalar_type() == output.scalar_type()) return gradient;
    const c10::InferenceMode normal(false);
    const at::Tensor like = output.detach();
    if (!drawn) {
      const auto dtype = output.is_complex() ? at::kComplexFloat : at::kFloat;
      gradient = like.new_empty(like.sizes(), like.options().dtype(dtype))
                     .normal_(0, 1, seeded_generator(like.device(), i));
    }
    gradient = at::empty_like(like).copy_(gradient);
    return gradient;
  }

 private:
  struct Backup {
    at::Tensor place;
    at::Tensor values;
  };

  Tensors tensors_;
  std::vector<bool> mutated_;
  std::vector<Backup> backups_;
  Tensors differentiable_;
  std::vector<std::size_t> differentiable_places_;
  Tensors output_gradients_;
};

}  // namespace fxbench::detail
