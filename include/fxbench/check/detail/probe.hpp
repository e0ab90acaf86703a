// Watches the operators of an eager call, and takes the liberties with them that a compiler may.
#pragma once

#include <ATen/Context.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/record_function.h>
#include <c10/core/InferenceMode.h>
#include <boost/core/noncopyable.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <limits>
#include <memory>
#include <set>
#include <string_view>
#include <vector>

#include <fxbench/check/detail/operators.hpp>
#include <fxbench/subject/detail/pieces.hpp>
#include <fxbench/subject/detail/rounding.hpp>

namespace fxbench::detail {

/// Without NDEBUG, `RecordFunction::inputs` asserts a flag that only a debug build of LibTorch
/// sets. An explicit instantiation may name the private member that it returns.
inline c10::ArrayRef<const c10::IValue> arguments_of(const at::RecordFunction& function);

template <auto Member>
struct ArgumentsAccess {
  friend c10::ArrayRef<const c10::IValue> arguments_of(const at::RecordFunction& function) {
    return function.*Member;
  }
};

template struct ArgumentsAccess<&at::RecordFunction::inputs_>;

/// It acts on every operator that this thread calls while it lives, but for those of backward. It
/// overwrites their results, so it serves graphs, real callables and native functions alike.
template <class = void>
class Probe : boost::noncopyable {
 public:
  enum class Action : std::uint8_t {
    poison,  ///< Fills uninitialised memory with NaN or one.
    clear,   ///< Fills it with zero, as all the following do.
    up,      ///< Moves what rounding could carry over a step upwards, and reorders ties.
    down,    ///< The same in the other direction.
    shake,   ///< Gives every computed value another rounding error.
    lean     ///< Rounds them all upwards, so that no sum evens the errors out.
  };

  struct Seen {
    double roundoff = 0;  ///< Of the coarsest floating-point arithmetic, or zero without any.
    bool steps = false;   ///< Some operator's result can jump.
    bool rounded_steps = false;  ///< And what it works on has been rounded.
    bool exact_steps = false;    ///< Or has not, so that moving the inputs would mislead.
    bool ties = false;           ///< Some operator orders ties, or writes, as it likes.
  };

  explicit Probe(Action action) : action_(action) {
    current() = this;
    handle_ = at::addThreadLocalCallback(
        at::RecordFunctionCallback(&enter, &leave)
            .needsInputs(true)
            .needsOutputs(true)
            .scopes({at::RecordScope::FUNCTION, at::RecordScope::BACKWARD_FUNCTION}));
  }
  ~Probe() {
    at::removeCallback(handle_);
    current() = nullptr;
  }

  /// Whether one is at work whose results the program could not have got by itself.
  static bool makes_up_values() {
    return current() != nullptr && current()->action_ > Action::clear;
  }

  [[nodiscard]] const Seen& seen() const { return seen_; }

 private:
  struct Call : at::ObserverContext {
    std::vector<c10::IValue> arguments;
    OperatorKind kind = OperatorKind::other;
    std::size_t operand = 0;  ///< The argument that a step depends on. It is a copy.
    bool rounded = false;     ///< Some argument is.
  };

  static Probe*& current() {
    static thread_local Probe* probe = nullptr;
    return probe;
  }

  static Tensors tensors_in(const std::vector<c10::IValue>& values) {
    Tensors tensors;
    for (const c10::IValue& value : values) {
      if (value.isTensor()) tensors.push_back(value.toTensor());
      if (!value.isTensorList()) continue;
      for (const at::Tensor& item : value.toTensorVector()) tensors.push_back(item);
    }
    std::erase_if(tensors, [](const at::Tensor& tensor) { return !is_ordinary(tensor); });
    return tensors;
  }

  static bool is_ordinary(const at::Tensor& tensor) {
    return tensor.defined() && !tensor.key_set().has(c10::DispatchKey::Python) &&
           tensor.has_storage() && (tensor.is_cpu() || tensor.is_cuda()) && !tensor.is_nested() &&
           !tensor.is_quantized() && !tensor._is_zerotensor() && tensor.numel() > 0;
  }

  static const void* memory_of(const at::Tensor& tensor) {
    return tensor.storage().unsafeGetStorageImpl();
  }

  /// Behind autograd's back, which then saves the new values.
  static at::Tensor writable(const at::Tensor& tensor) { return compact(tensor.variable_data()); }

  static std::unique_ptr<at::ObserverContext> enter(const at::RecordFunction& function) {
    Probe* probe = current();
    if (probe == nullptr) return nullptr;
    if (function.scope() == at::RecordScope::BACKWARD_FUNCTION) ++probe->backward_depth_;
    if (probe->backward_depth_ > 0) return nullptr;
    ++probe->depth_;
    const at::DisableRecordFunctionGuard unwatched;
    try {
      return probe->begin(function);
    } catch (const std::exception&) {
      return nullptr;  // An operator that cannot be probed runs as it is.
    }
  }

  static void leave(const at::RecordFunction& function, at::ObserverContext* context) {
    Probe* probe = current();
    if (probe == nullptr) return;
    if (probe->backward_depth_ > 0) {
      if (function.scope() == at::RecordScope::BACKWARD_FUNCTION) --probe->backward_depth_;
      return;
    }
    --probe->depth_;
    if (context == nullptr) return;
    const at::DisableRecordFunctionGuard unwatched;
    try {
      probe->finish(function, static_cast<Call&>(*context));
    } catch (const std::exception&) {
      // As above.
    }
  }

  [[nodiscard]] bool nudges() const { return action_ == Action::up || action_ == Action::down; }

  std::unique_ptr<Call> begin(const at::RecordFunction& function) {
    auto call = std::make_unique<Call>();
    for (const c10::IValue& argument : arguments_of(function)) call->arguments.push_back(argument);
    for (const at::Tensor& argument : tensors_in(call->arguments))
      call->rounded = call->rounded || rounded_.contains(memory_of(argument));
    call->kind = kind_of_operator(function.name(), function.overload_name(), call->arguments);
    if (call->rounded && tests_equality(function.name(), function.overload_name()))
      call->kind = OperatorKind::step;
    call->operand = std::string_view(function.name()) == "aten::searchsorted" ? 1 : 0;
    if (!is_step(call->kind)) return call;
    c10::IValue& operand = call->arguments.at(call->operand);
    if (!operand.isTensor() || !is_ordinary(operand.toTensor())) {
      call->kind = OperatorKind::other;
    } else if (nudges()) {
      operand = operand.toTensor().detach().clone();  // The operator may work in place.
    }
    return call;
  }

  void finish(const at::RecordFunction& function, const Call& call) {
    const Tensors outputs = tensors_in(function.outputs());
    if (outputs.empty()) return;
    const c10::InferenceMode mode(outputs[0].is_inference());
    const c10::AutoGradMode no_grad(false);
    if (call.kind == OperatorKind::uninitialised) {
      const double poison = is_inexact(outputs[0]) ? std::numeric_limits<double>::quiet_NaN() : 1;
      writable(outputs[0]).fill_(action_ == Action::poison ? poison : 0);
    }
    const Tensors arguments = tensors_in(call.arguments);
    if (is_step(call.kind)) note_step(function, call, arguments, outputs);
    if (has_racing_writes(function.name(), function.overload_name(), call.arguments)) {
      seen_.ties = true;
      if (action_ == Action::up)
        write_in_reverse(function.name(), call.arguments, writable(outputs[0]));
    }
    const bool in_place = std::string_view(function.name()).ends_with('_');
    for (const at::Tensor& output : outputs) {
      const bool fresh = std::none_of(arguments.begin(), arguments.end(), [&](auto& argument) {
        return memory_of(argument) == memory_of(output);
      });
      if (!fresh && !in_place) continue;
      const bool rounded = is_rounded(call, arguments, output);
      if (!rounded) {
        if (fresh || is_step(call.kind)) rounded_.erase(memory_of(output));
        continue;
      }
      rounded_.insert(memory_of(output));
      seen_.roundoff = std::max(seen_.roundoff, roundoff_of(function.name(), output));
      if (action_ >= Action::shake && depth_ == 0 && fresh && call.kind != OperatorKind::exact)
        shake(output);
    }
  }

  [[nodiscard]] bool is_rounded(const Call& call, const Tensors& arguments,
                                const at::Tensor& output) const {
    if (!is_inexact(output) || call.kind == OperatorKind::uninitialised) return false;
    if (call.kind >= OperatorKind::step && call.kind <= OperatorKind::quotient) return false;
    if (call.rounded) return true;
    if (call.kind == OperatorKind::sum_or_product)
      return !nudges() || output.is_complex() || !output.equal(output.round());
    if (call.kind == OperatorKind::other || call.kind == OperatorKind::remainder) return true;
    return std::any_of(arguments.begin(), arguments.end(), [&](const at::Tensor& argument) {
      return is_inexact(argument) && argument.element_size() > output.element_size();
    });
  }

  void note_step(const at::RecordFunction& function, const Call& call, const Tensors& arguments,
                 const Tensors& outputs) {
    if (std::none_of(arguments.begin(), arguments.end(), is_inexact) && !is_inexact(outputs[0]) &&
        call.kind != OperatorKind::loose_order) {
      return;
    }
    const bool divides =
        call.kind == OperatorKind::quotient || call.kind == OperatorKind::remainder;
    const bool rounded = call.rounded || divides;
    const bool loose = call.kind == OperatorKind::loose_order;
    seen_.steps = true;
    seen_.rounded_steps = seen_.rounded_steps || rounded;
    seen_.exact_steps = seen_.exact_steps || (!rounded && is_inexact(arguments.at(0)));
    seen_.ties = seen_.ties || loose;
    if (!nudges() || (!rounded && !loose)) return;
    const at::Tensor given = call.arguments[call.operand].toTensor();
    const at::Tensor operand = given.to(at::kDouble);
    const at::Tensor& result = outputs.back();
    const at::Tensor room = room_to_move(call, operand);
    const double sign = action_ == Action::up ? 1 : -1;
    const double roundoff = std::max(
        seen_.roundoff,
        unit_roundoff(given.is_floating_point() ? given.scalar_type() : result.scalar_type()));
    // Long sums gather a few units of error. A few crossings must show even where few are likely.
    const double least = roundoff < 1e-6 ? 8 * roundoff : roundoff;
    at::Tensor moved;
    for (const double factor : {1, 3, 8}) {
      const at::Tensor shift = room.mul(sign * (rounded ? factor * least : 1e-13));
      moved = result_for(function, call, operand.add(shift), result);
      if (call.kind == OperatorKind::remainder) {
        const at::Tensor change = moved.to(at::kDouble).sub(result).abs();
        moved = moved.where(change.gt(shift.abs().mul(4)), result);
      }
      if (!rounded || moved.ne(result).sum().template item<std::int64_t>() >= 8) break;
    }
    // It may become an index, and one out of range would end the GPU's context.
    if (result.is_cuda() && call.kind != OperatorKind::order && !loose &&
        result.scalar_type() != at::kBool) {
      moved = moved.clamp(result.min(), result.max());
    }
    writable(result).copy_(moved);
    if (std::string_view(function.name()) == "aten::topk" && !call.arguments.at(4).toBool()) {
      for (const at::Tensor& unsorted : outputs)
        writable(unsorted).copy_(unsorted.flip(call.arguments[2].toInt()));
    }
  }

  /// What an element's rounding error is a share of.
  static at::Tensor room_to_move(const Call& call, const at::Tensor& operand) {
    const at::Tensor magnitude = operand.nan_to_num(0, 0, 0).abs();
    const at::Tensor typical = magnitude.median();  // A small result has its terms' errors.
    at::Tensor room = magnitude.maximum(typical).masked_fill(magnitude.eq(0), 0);
    if (call.kind >= OperatorKind::order || call.kind == OperatorKind::tally) {
      if (call.kind == OperatorKind::loose_order) room = room.clamp_min(1e-250);
      return room.mul(room.clone().uniform_(-1, 1, seeded_generator(room.device(), 1)));
    }
    // `x >= x.max()` holds in any arithmetic.
    const bool against_tensor = call.kind == OperatorKind::step && call.arguments.size() == 2 &&
                                call.arguments[1].isTensor();
    if (!against_tensor) return room;
    return room.mul(operand.ne(call.arguments[1].toTensor()));
  }

  /// The operator's last result for another operand, in the form of `like`.
  static at::Tensor result_for(const at::RecordFunction& function, const Call& call,
                               const at::Tensor& operand, const at::Tensor& like) {
    std::vector<c10::IValue> stack = call.arguments;
    stack[call.operand] = operand;
    c10::Dispatcher::singleton()
        .findSchemaOrThrow(function.name(), function.overload_name())
        .callBoxed(stack);
    return stack.back().toTensor().to(like.scalar_type());
  }

  void shake(const at::Tensor& output) {
    if (!output.is_floating_point() || output.element_size() == 1) return;
    const double share = seen_.roundoff < 1e-6 ? 32 * seen_.roundoff : 1.5 * seen_.roundoff;
    const at::Generator generator = seeded_generator(output.device(), ++shaken_);
    for_each_piece({writable(output)}, [&](const Tensors& piece) {
      const at::Tensor wide = piece[0].to(at::kDouble);
      const at::Tensor factor = action_ == Action::lean
                                    ? wide.sign().mul(share / 4).add(1)
                                    : wide.clone().uniform_(1 - share, 1 + share, generator);
      piece[0].copy_(wide.mul(factor.masked_fill(wide.eq(wide.round()), 1)));
    });
  }

  Action action_;
  Seen seen_;
  at::CallbackHandle handle_ = 0;
  int depth_ = 0;
  int backward_depth_ = 0;
  std::uint64_t shaken_ = 0;
  std::set<const void*> rounded_;  ///< The storages whose values have been rounded in this call.
};

}  // namespace fxbench::detail
