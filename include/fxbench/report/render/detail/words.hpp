// Shortens long names for display.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include <fxbench/core/lazy.hpp>

namespace fxbench::detail {

/// Without the namespaces that push what tells ATen's kernels apart out of sight.
FXBENCH_LAZY std::string plain_kernel_name(std::string_view kernel) {
  std::string name(kernel.substr(kernel.starts_with("void ") ? 5 : 0));
  for (const std::string_view noise : {"at::native::", "(anonymous namespace)::"}) {
    for (auto at = name.find(noise); at != std::string::npos; at = name.find(noise, at)) {
      name.erase(at, noise.size());
    }
  }
  return name;
}

/// Cuts between characters.
FXBENCH_LAZY std::string shortened(std::string_view text, std::size_t bytes) {
  if (text.size() <= bytes) return std::string(text);
  while (bytes > 0 && (static_cast<unsigned char>(text[bytes]) & 0xC0U) == 0x80) --bytes;
  return std::string(text.substr(0, bytes)) + "…";
}

}  // namespace fxbench::detail
