// How a result may differ from eager's, and the record of one that differs more.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include <fxbench/core/source.hpp>

namespace fxbench::detail {

/// Stands for no limit, since JSON has no infinity.
inline constexpr double unlimited = std::numeric_limits<double>::max();
inline constexpr std::int64_t any_number = std::numeric_limits<std::int64_t>::max();

struct Distance {
  double rms = 0;
  double max = 0;
  double mean = 0;             ///< Of the magnitudes. It tells many errors from a few.
  std::int64_t specials = 0;   ///< Elements that differ in being infinite or NaN.
  std::int64_t differing = 0;  ///< Elements beyond the part's `atol` and `rtol`.

  [[nodiscard]] bool within(const Distance& limit) const {
    return rms <= limit.rms && max <= limit.max && mean <= limit.mean &&
           specials <= limit.specials && differing <= limit.differing;
  }

  bool operator==(const Distance&) const = default;
};

/// The elements of a tensor that are judged together.
struct Part {
  double low = 0;           ///< Eager's magnitude is at least this,
  double high = unlimited;  ///< and less than this. Infinities and NaNs count as zero.
  double atol = 0;
  double rtol = 0;

  [[nodiscard]] bool is_whole() const { return low == 0 && high == unlimited; }
  bool operator==(const Part&) const = default;
};

/// What a call leaves behind.
enum class Group : std::uint8_t { output, input, gradient };

constexpr auto enum_names(Group /*unused*/) {
  return std::to_array<std::string_view>({"output", "input", "gradient"});
}

/// What is wrong with a tensor.
enum class Flaw : std::uint8_t {
  values,        ///< Or its size, dtype, device or type.
  aliasing,      ///< It shares memory with other tensors than eager's does.
  overwritten,   ///< The next call changes it.
  distribution,  ///< Its random values follow another law than eager's.
  derivative,    ///< The gradients are not those of the forward pass that ran.
  exception,     ///< There is none, since the call raised.
  presence       ///< A gradient is None on one side, and zeros on the other.
};

constexpr auto enum_names(Flaw /*unused*/) {
  return std::to_array<std::string_view>(
      {"values", "aliasing", "overwritten", "distribution", "derivative", "exception", "presence"});
}

/// The calls that are checked, in their order.
enum class Occasion : std::uint8_t {
  warm,             ///< After each pass has run once.
  first,            ///< The very first.
  later,            ///< After timing, where eager takes no other values.
  other_values,     ///< After timing, with other values written into the inputs.
  other_addresses,  ///< Then with those values in new tensors.
  other_sizes,
  one_output  ///< After timing, with backward from the first output alone.
};

constexpr auto enum_names(Occasion /*unused*/) {
  return std::to_array<std::string_view>(
      {"warm", "first", "later", "other_values", "other_addresses", "other_sizes", "one_output"});
}

/// The first tensor that disagrees with eager, with all that a script needs to show it again.
struct Mismatch {
  std::string reason{};
  Group group = Group::output;
  std::int64_t index = 0;
  Distance limit{};
  bool without_dropout = false;  ///< It was found with every dropout probability set to zero.
  std::int64_t call = 0;         ///< Which of a target's calls, from 0.
  Flaw flaw = Flaw::values;
  Occasion occasion = Occasion::warm;
  std::string tensor{};  ///< Its name for the user.
  Part part{};
  bool unwritten = false;      ///< Eager leaves some elements uninitialised, and they do not count.
  bool rotates = true;         ///< How the other values were made: see OtherValues.
  double step = 0;             ///< For a derivative: see `derivative_gap`.
  std::string written_file{};  ///< Those that the target writes, which other values could reach.
  std::optional<Source> twin{};  ///< As DrawsAsEager gives it, if it was found with that in force.

  bool operator==(const Mismatch&) const = default;
};

}  // namespace fxbench::detail
