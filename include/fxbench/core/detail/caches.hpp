// Where fxbench keeps compiled code. caches.py sends the compilers there.
#pragma once

#include <pwd.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <filesystem>

namespace fxbench::detail {

inline std::filesystem::path path_variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

/// Where programs keep their caches.
inline std::filesystem::path cache_home() {
  if (auto base = path_variable("XDG_CACHE_HOME"); base.is_absolute()) return base;
  const passwd* user = path_variable("HOME").empty() ? ::getpwuid(::getuid()) : nullptr;
  return (user != nullptr ? user->pw_dir : path_variable("HOME")) / ".cache";
}

inline std::filesystem::path cache_folder() {
  const std::filesystem::path own = path_variable("FXBENCH_CACHE");
  return own.empty() ? cache_home() / "fxbench" : std::filesystem::absolute(own);
}

/// All that fxbench puts into the folder, which may hold other things too.
inline std::array<std::filesystem::path, 3> cache_parts() {
  const std::filesystem::path folder = cache_folder();
  return {folder / "inductor-cache", folder / "triton-cache", folder / "extension-builds"};
}

}  // namespace fxbench::detail
