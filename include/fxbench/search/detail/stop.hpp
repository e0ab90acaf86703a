// The two ways in which a search ends early.
#pragma once

#include <string>

#include <fxbench/trial/detail/protocol.hpp>

namespace fxbench::detail {

struct OutOfTime {};

inline constexpr const char* interrupted_words = "interrupted";

/// Empty if `work` came to its end.
template <class Work>
std::string why_stopped(const Work& work) {
  try {
    work();
  } catch (const OutOfTime&) {
    return "the time budget is spent";
  } catch (const Interrupted&) {
    return interrupted_words;
  }
  return "";
}

}  // namespace fxbench::detail
