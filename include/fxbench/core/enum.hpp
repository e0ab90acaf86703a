// The names of enumerators.
#pragma once

#include <cstddef>
#include <string_view>
#include <type_traits>

namespace fxbench {

namespace detail {

/// An enum with an `enum_names` overload, which lists its enumerators in declaration order.
template <class Enum>
concept NamedEnum = std::is_enum_v<Enum> && requires(Enum value) { enum_names(value); };

}  // namespace detail

template <detail::NamedEnum Enum>
constexpr std::string_view to_string(Enum value) {
  return enum_names(value).at(static_cast<std::size_t>(value));
}

}  // namespace fxbench
