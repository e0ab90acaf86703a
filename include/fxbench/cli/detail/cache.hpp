// The `fxbench cache` command.
#pragma once

#include <filesystem>
#include <memory>

#include <CLI/CLI.hpp>

#include <fxbench/core/detail/caches.hpp>
#include <fxbench/core/detail/console.hpp>
#include <fxbench/core/text.hpp>

namespace fxbench::detail {

inline void add_cache_command(CLI::App& app, int& status) {
  const auto clear = std::make_shared<bool>(false);
  CLI::App* command =
      app.add_subcommand("cache", "Print the folder of compiled code, which FXBENCH_CACHE places");
  command->add_flag("--clear", *clear, "Delete the compiled code");
  command->callback([clear, &status] {
    if (*clear) {
      for (const std::filesystem::path& part : cache_parts()) std::filesystem::remove_all(part);
    }
    print((*clear ? "Cleared " : "") + printable(cache_folder().string()) + '\n');
    status = 0;
  });
}

}  // namespace fxbench::detail
