// A change that may make a program faster, with what says whether it is worth a trial.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <fxbench/torch/change.hpp>

namespace fxbench {

/// What may be true of a program.
enum class Trait : std::uint8_t {
  gpu,
  inductor,    ///< That is its backend.
  as_written,  ///< It calls torch.compile itself.
  wrapped,     ///< It does not, so the lines to paste compile `model`.
  nn_module,   ///< Its callable is an `nn.Module`.
  blocks,      ///< Most of that module's weights are in a list of like blocks.
  no_grad,
  weights,
  convolutions,  ///< In two dimensions.
  products,      ///< Of matrices. Convolutions count too.
  float32,       ///< Some of those are in float32, outside autocast.
  half_attention,
  breaks,
  recompiles,
  varying_sizes,
  // These two are measured, and again after each gain. Both may hold.
  host_bound,
  kernel_bound
};

struct Switch {
  std::string name{};
  CompilerChange change{};
  std::vector<Trait> needs{};  ///< It is tried if the program has all of them.
  std::string condition{};     ///< What the user must keep to, as a sentence.
  std::string family{};        ///< No two of one family are combined.
  bool is_costly = false;      ///< It takes long to compile, so it is tried last.
  /// Above zero it is lossy, and this is the largest relative error of one of its roundings.
  double roundoff = 0;

  bool operator==(const Switch&) const = default;
};

}  // namespace fxbench
