// Keeps one run of a script out of the user's files.
#pragma once

#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

#include <fxbench/core/detail/file_guard.hpp>
#include <fxbench/core/detail/private_layer.hpp>
#include <fxbench/core/lazy.hpp>

namespace fxbench::detail {

/// For the process that is about to start the command `words`. Only its own `folder`, the caches
/// and `values` are really written. What no layer covers gets stand-ins. Throws Error if it cannot.
FXBENCH_LAZY void confine_script(const std::vector<std::string>& words,
                                 const std::filesystem::path& values, bool layered,
                                 const std::filesystem::path& folder) {
  std::error_code ignored;
  Paths places{".", path_variable("HOME"), "/tmp", std::filesystem::temp_directory_path(),
               "/dev/shm"};
  for (const std::string& word : words) places.emplace_back(word.substr(word.find('=') + 1));
  for (const auto& entry : std::filesystem::directory_iterator(".", ignored)) {
    if (entry.is_symlink(ignored)) places.push_back(entry);
  }
  std::erase(places, std::filesystem::path());
  Paths real{folder, cache_home(), cache_folder()};
  if (!values.empty()) real.push_back(std::filesystem::absolute(values));
  for (const std::filesystem::path& one : real) std::filesystem::create_directories(one, ignored);
  const Paths covered = layered ? PrivateLayer::enter(places, real, folder / "layer") : Paths{};
  FileGuard& guard = FileGuard::of_this_process();
  guard.start(/*in_worker=*/true);
  for (const Paths& free : {covered, real}) {
    for (const std::filesystem::path& one : free) guard.leave_alone(one);
  }
  try {
    guard.divert();
  } catch (const Skipped&) {
    throw Error(
        "without seccomp, this system cannot keep the runs of a script out of your files; report "
        "on a step function instead");
  }
}

}  // namespace fxbench::detail
