// Which version of the user's files a process runs.
#pragma once

#include <filesystem>
#include <string>
#include <system_error>

#include <fxbench/capture/detail/modules.hpp>
#include <fxbench/core/detail/fields.hpp>
#include <fxbench/core/detail/file.hpp>
#include <fxbench/core/source.hpp>

namespace fxbench::detail {

/// The files under `here` stand in for those under `away`. Both are canonical, and may be the same.
struct Checkout {
  std::string away{};
  std::string here{};

  [[nodiscard]] bool is_set() const { return !here.empty(); }
  [[nodiscard]] Checkout reversed() const { return {here, away}; }

  /// Whether it leads to a file that has a stand-in, through whatever links.
  [[nodiscard]] bool is_away(const std::filesystem::path& path) const {
    const std::filesystem::path real = resolved(path);
    return is_set() && is_inside(real, away) &&
           !(is_inside(real, here) && here.size() >= away.size()) && !is_installed(real);
  }

  /// As in checkout.py.
  [[nodiscard]] std::filesystem::path moved(const std::filesystem::path& path) const {
    return is_away(path) ? here + resolved(path).native().substr(away.size()) : path.native();
  }

  /// Its `call` puts it in force for the rest of the process's life.
  [[nodiscard]] Source source() const {
    return capture_modules().source("checkout", python_call("Checkout", away, here) + ".install()");
  }

  static std::filesystem::path resolved(const std::filesystem::path& path) {
    std::error_code ignored;
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path), ignored);
  }
};

/// The other side of `--against`.
struct OtherVersion {
  std::string label{};   ///< As the user gave it.
  std::string commit{};  ///< If it is a revision.
  Checkout checkout{};   ///< From the work tree to its files.
  std::string python{};  ///< Set if it is another environment.
};

}  // namespace fxbench::detail

FXBENCH_DETAIL_FIELDS(fxbench::detail::Checkout, away, here);
