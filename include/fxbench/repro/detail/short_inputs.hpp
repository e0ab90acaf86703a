// A graph's inputs as lines of plain PyTorch.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <fxbench/core/accuracy.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/graph/print.hpp>

namespace fxbench::detail {

/// By an input's name, its values in row-major order, with broadcast dimensions cut to one.
using Literals = std::map<std::string, std::vector<std::string>>;

/// One tensor input.
class ShortInput {
 public:
  /// Both must outlive it. The tensor's rule is a rough one, or a constant.
  FXBENCH_LAZY ShortInput(const Graph& graph, const TensorInput& tensor)
      : graph_(&graph), tensor_(&tensor), compact_(tensor.size) {
    for (std::size_t dim = 0; dim < compact_.size(); ++dim) {
      if (tensor.stride[dim] == 0) compact_[dim] = std::min<std::int64_t>(compact_[dim], 1);
    }
  }

  /// The statements that define `name`. Without `literal` values, it draws some.
  FXBENCH_LAZY [[nodiscard]] std::vector<std::string> lines(
      const std::string& name, const std::vector<std::string>* literal) const {
    std::vector<std::string> out;
    std::string value = literal != nullptr ? listed(*literal) : drawn();
    if (const std::vector<const Input*> views = sharers(); views.size() > 1) {
      const std::string base = "base" + std::to_string(tensor_->storage);
      if (&views[0]->tensor.value() == tensor_)  // NOLINT(bugprone-unchecked-optional-access)
        out.push_back(base + " = torch.zeros(" +
                      std::to_string(storage().bytes / tensor_->element_bytes) + keywords() + ')');
      value = base + ".as_strided(" + layout() + ", " + std::to_string(tensor_->offset) +
              ").copy_(" + value + ')';
    } else if (!is_contiguous()) {
      value = "torch.empty_strided(" + layout() + keywords() + ").copy_(" + value + ')';
    }
    if (compact_ != tensor_->size) value += ".expand" + python_tuple(tensor_->size);
    if (tensor_->role == TensorInput::Role::parameter) {
      value = "torch.nn.Parameter(" + value + (tensor_->requires_grad ? ")" : ", False)");
    } else if (tensor_->requires_grad) {
      value += tensor_->mutated ? ".requires_grad_().clone()" : ".requires_grad_()";
    }
    out.push_back(name + " = " + value);
    if (!tensor_->dynamic.empty())
      out.push_back("torch._dynamo.maybe_mark_dynamic(" + name + ", " +
                    python_tuple(tensor_->dynamic) + ')');
    return out;
  }

 private:
  [[nodiscard]] const Storage& storage() const {
    return graph_->storages[static_cast<std::size_t>(tensor_->storage)];
  }
  [[nodiscard]] std::string layout() const {
    return python_tuple(compact_) + ", " + python_tuple(tensor_->stride);
  }

  FXBENCH_LAZY [[nodiscard]] std::vector<const Input*> sharers() const {
    std::vector<const Input*> views;
    for (const Input& input : graph_->inputs) {
      if (input.tensor && input.tensor->storage == tensor_->storage) views.push_back(&input);
    }
    return views;
  }

  [[nodiscard]] bool is_contiguous() const {
    std::int64_t step = 1;
    for (std::size_t dim = compact_.size(); dim-- > 0; step *= compact_[dim]) {
      if (compact_[dim] != 1 && tensor_->stride[dim] != step) return false;
    }
    return true;
  }

  FXBENCH_LAZY [[nodiscard]] std::string keywords() const {
    const bool usual = tensor_->dtype == "float32" && graph_->ambient.default_dtype == "float32";
    return (usual ? "" : ", dtype=torch." + tensor_->dtype) +
           (storage().device == "cpu" ? "" : ", device=" + python_string(storage().device));
  }

  FXBENCH_LAZY [[nodiscard]] std::string listed(const std::vector<std::string>& values) const {
    constexpr std::size_t width = 88;
    std::vector<std::string> rows{""};
    for (const std::string& value : values) {
      if (rows.back().size() + value.size() > width) rows.emplace_back();
      rows.back() += (rows.back().empty() ? "" : ", ") + value;
    }
    const std::string items = rows.size() == 1 ? rows[0] : "\n        " + join(rows, ",\n        ");
    return "torch.tensor([" + items + ']' + keywords() + ')' +
           (compact_.size() == 1 ? "" : ".reshape(" + python_tuple(compact_) + ')');
  }

  FXBENCH_LAZY [[nodiscard]] std::string drawn() const {
    std::map<std::string, std::string> given;
    for (const Keyword& parameter : tensor_->values.parameters)
      given[parameter.name] = python_value(parameter.value);
    const auto rounded = [&](const char* name) { return figure(std::stod(given[name])); };
    const std::string size = python_tuple(compact_);
    switch (tensor_->values.rule) {
      case Values::Rule::constant:
        return "torch.full(" + size + ", " + given["value"] + keywords() + ')';
      case Values::Rule::integers:
        return "torch.randint(" + given["low"] + ", " + given["high"] + " + 1, " + size +
               keywords() + ')';
      case Values::Rule::choice:
        return "torch.full(" + size + ", " + given["low"] + keywords() +
               ").masked_fill(torch.rand(" + size + ", device=" + python_string(storage().device) +
               ") < " + rounded("share") + ", " + given["high"] + ')';
      default: {
        std::string normal = "torch.normal(" + rounded("mean") + ", " + rounded("std") + ", " +
                             size + keywords() + ')';
        if (given["low"].starts_with('-')) return normal;
        return normal + ".clamp(" + rounded("low") + ", " + rounded("high") + ')';
      }
    }
  }

  const Graph* graph_;
  const TensorInput* tensor_;
  std::vector<std::int64_t> compact_;
};

}  // namespace fxbench::detail
