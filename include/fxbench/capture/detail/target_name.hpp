// Reads `file.py:function` and `package.module:function`.
#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

#include <fxbench/capture/detail/modules.hpp>
#include <fxbench/core/detail/child.hpp>
#include <fxbench/core/error.hpp>
#include <fxbench/core/source.hpp>
#include <fxbench/core/text.hpp>
#include <fxbench/graph/argument.hpp>
#include <fxbench/python/detail/executable.hpp>

namespace fxbench::detail {

struct TargetName {
  std::string file;
  std::string function;
  std::string module{};  ///< Set if the file was named as a module.
};

inline bool is_file(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored);
}

inline void require_file(const std::string& path) {
  if (!is_file(path)) throw InputError("there is no file " + path);
}

inline bool is_module_name(const std::string& text) {
  const std::vector<std::string> parts = split(text, '.');
  return !text.ends_with(".py") && !text.ends_with(".pt2") &&
         std::all_of(parts.begin(), parts.end(), is_identifier);
}

/// None of the user's code runs for this.
inline std::string file_of_module(const std::string& name) {
  const Source finder = capture_modules().source("imports");
  const std::string file = first_line_of(
      {python::executable(), "-c", source_text(finder) + "print(find_module(sys.argv[1]))", name});
  if (is_file(file)) return file;
  throw InputError("there is no file " + name + ", and " + python::executable() +
                   " finds no such module from this folder");
}

inline TargetName parse_target(const std::string& text) {
  const std::size_t colon = is_file(text) ? text.npos : text.rfind(':');
  TargetName target{text.substr(0, colon), colon == text.npos ? "" : text.substr(colon + 1)};
  if (!target.function.empty() && !is_file(target.file) && is_module_name(target.file)) {
    target.module = target.file;
    target.file = file_of_module(target.module);
  }
  require_file(target.file);
  // After a link, ".." does not lead where the text of the path suggests.
  const std::filesystem::path path(target.file);
  if (std::find(path.begin(), path.end(), "..") != path.end())
    target.file = std::filesystem::canonical(path.parent_path()) / path.filename();
  return target;
}

/// The name of a function, file or folder as it begins the names of graphs and scripts.
inline std::string target_word(std::string word) {
  word = word.substr(0, 100);
  std::replace_if(
      word.begin(), word.end(), [](char c) { return !is_identifier(std::string{'_', c}); }, '_');
  return is_identifier(word + '_') ? word : '_' + word;
}

}  // namespace fxbench::detail
