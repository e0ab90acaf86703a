// Where fxbench keeps compiled code. caches.py sends the compilers there.
#pragma once

#include <pwd.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <filesystem>

namespace fxbench::detail {

inline std::filesystem::path cache_folder() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::filesystem::path(value == nullptr ? "" : value);
  };
  if (const auto own = variable("FXBENCH_CACHE"); !own.empty())
    return std::filesystem::absolute(own);
  if (const auto base = variable("XDG_CACHE_HOME"); base.is_absolute()) return base / "fxbench";
  const passwd* user = variable("HOME").empty() ? ::getpwuid(::getuid()) : nullptr;
  return (user != nullptr ? user->pw_dir : variable("HOME")) / ".cache/fxbench";
}

/// All that fxbench puts into the folder, which may hold other things too.
inline std::array<std::filesystem::path, 3> cache_parts() {
  const std::filesystem::path folder = cache_folder();
  return {folder / "inductor-cache", folder / "triton-cache", folder / "extension-builds"};
}

}  // namespace fxbench::detail
