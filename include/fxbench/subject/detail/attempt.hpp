// Turns whatever a compiler or a program throws into a Problem.
#pragma once

#include <c10/util/Exception.h>

#include <algorithm>
#include <cstddef>
#include <exception>
#include <optional>
#include <string>

#include <fxbench/core/detail/problem.hpp>
#include <fxbench/core/error.hpp>
#include <fxbench/core/text.hpp>

namespace fxbench::detail {

/// An exception as a status and a short reason.
inline Problem problem_of(const std::exception& error) {
  if (dynamic_cast<const Skipped*>(&error) != nullptr) return {Status::skipped, error.what()};
  if (const auto* lost = dynamic_cast<const WorkerLost*>(&error)) return lost->problem();
  const auto* torch_error = dynamic_cast<const c10::Error*>(&error);
  std::string text = torch_error != nullptr ? torch_error->what_without_backtrace() : error.what();
  // Autograd passes a Python exception on with its traceback, and CUDA errors come with advice.
  text = text.substr(0, std::min<std::size_t>(text.find('\n'), 800));
  return {Status::failed, text.empty() ? "an exception with no message" : valid_utf8(text)};
}

/// Runs `body`, and gives what went wrong if it throws.
template <class Body>
std::optional<Problem> attempt(const Body& body) {
  try {
    body();
    return std::nullopt;
  } catch (const std::exception& error) {
    return problem_of(error);
  }
}

}  // namespace fxbench::detail
