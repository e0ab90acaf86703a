// The Python that a policy contributes to a script.
#pragma once

#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <fxbench/core/detail/sort.hpp>
#include <fxbench/core/text.hpp>

namespace fxbench {

/// What `to_source()` returns.
///
/// A spec's `call` is an expression over `graph_module` and `inputs` that gives a callable.
/// A timer's `call` is an expression over `call`, `prepare` (a callable or None), `device` (a
/// torch.device) and `cold` (a bool) that gives the seconds of one call, or a list of such samples.
struct Source {
  std::vector<std::string> imports{};  ///< Whole statements, such as "import torch".
  std::vector<std::string> helpers{};  ///< Blocks of top-level definitions.
  std::string call{};

  /// Adds the imports and helpers of `other` that are not here yet. `call` stays as it is.
  Source& include(const Source& other) {
    for (const std::string& statement : other.imports) detail::add_once(imports, statement);
    for (const std::string& helper : other.helpers) detail::add_once(helpers, helper);
    return *this;
  }

  bool operator==(const Source&) const = default;
};

namespace detail {

inline std::string python_list(const std::vector<std::string>& texts) {
  std::vector<std::string> items;
  items.reserve(texts.size());
  for (const std::string& text : texts) items.push_back(python_string(text));
  return '[' + join(items, ", ") + ']';
}

/// The imports and helpers as the text of a module.
inline std::string source_text(const Source& source) {
  return join(source.imports, "\n") + "\n\n\n" + join(source.helpers, "\n\n\n") + '\n';
}

/// Python that goes into a call as it is.
struct Code {
  std::string text;
};

/// `function(arguments...)`, with each argument as a literal.
template <class... Arguments>
std::string python_call(std::string_view function, const Arguments&... arguments) {
  [[maybe_unused]] const auto literal = []<class T>(const T& value) -> std::string {
    if constexpr (std::is_same_v<T, Code>) {
      return value.text;
    } else if constexpr (std::is_same_v<T, bool>) {
      return value ? "True" : "False";
    } else if constexpr (std::is_integral_v<T>) {
      return std::to_string(value);
    } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
      return python_list(value);
    } else {
      return python_string(value);
    }
  };
  return std::string(function) + '(' + join({literal(arguments)...}, ", ") + ')';
}

}  // namespace detail
}  // namespace fxbench
