// LibTorch code with its inputs, and what a spec makes of it or of a graph.
#pragma once

#include <concepts>
#include <functional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <ATen/core/Tensor.h>

// So that a Function's body can say `x * 2`. Without the macro this would include every operator.
#pragma push_macro("AT_PER_OPERATOR_HEADERS")
#undef AT_PER_OPERATOR_HEADERS
#define AT_PER_OPERATOR_HEADERS
#include <ATen/TensorOperators.h>
#pragma pop_macro("AT_PER_OPERATOR_HEADERS")

namespace fxbench {

using Tensors = std::vector<at::Tensor>;

/// Native code to benchmark. Backward reaches only `inputs`, so list captured parameters there too.
struct Function {
  /// `body` takes `const Tensors&` and returns a tensor or `Tensors`.
  template <std::invocable<const Tensors&> Body>
  Function(Body body, Tensors arguments) : inputs(std::move(arguments)) {
    if constexpr (std::convertible_to<std::invoke_result_t<Body&, const Tensors&>, at::Tensor>) {
      code = [body = std::move(body)](const Tensors& given) mutable {
        return Tensors{body(given)};
      };
    } else {
      code = std::move(body);
    }
  }

  std::function<Tensors(const Tensors&)> code;
  Tensors inputs;
};

/// Compiled code, bound to a Program's inputs. Only `forward` is required.
struct Executable {
  std::function<Tensors()> forward{};
  /// The same call without handing the outputs over, where that is cheaper. It is what is timed.
  std::function<void()> run{};
  /// Takes `forward`'s outputs and returns what `Program::backward` would. By default, autograd.
  std::function<Tensors(const Tensors&)> backward{};
  std::string no_backward{};  ///< If set, backward is `skipped` with this reason.
  std::vector<std::string> notes{};
  bool dynamic = false;  ///< The code keeps a size symbolic.
  /// It works in memory set aside earlier, so a call shows no peak, and may overwrite the outputs
  /// of the call before.
  bool private_memory = false;
  bool same_random = false;  ///< It promises eager's very random numbers.
};

}  // namespace fxbench
