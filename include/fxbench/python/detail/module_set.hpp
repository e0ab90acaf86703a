// Embedded Python modules, which are joined into one Source by their own imports.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fxbench/core/source.hpp>
#include <fxbench/core/text.hpp>

namespace fxbench::detail {

/// The modules of one folder, with those of the folders that they import from. Each folder's
/// modules.hpp has one that is never freed, so that exit handlers may use it.
///
/// A module is a .py file that C++ includes as a raw string. Its first line opens the string, and
/// is a docstring that begins with its name. Its last line closes it. Each top-level import takes
/// one line. Joined modules share a namespace, so that a script is one file.
class ModuleSet {
 public:
  /// `files` is the folder's files, included one after the other.
  ModuleSet(std::string folder, std::initializer_list<const ModuleSet*> above,
            std::string_view files)
      : folder_(std::move(folder)) {
    for (const ModuleSet* set : above) texts_.insert(set->texts_.begin(), set->texts_.end());
    constexpr std::string_view last_line = "\n\n\"\"\"";
    while (!files.empty()) {
      const std::size_t end = files.find(last_line);
      texts_[folder_ + '/' + std::string(files.substr(0, files.find(':')))] = files.substr(0, end);
      files.remove_prefix(end + last_line.size());
    }
  }

  /// These modules of the folder, each after all that it imports. Spaces part their names.
  [[nodiscard]] Source source(std::string_view names, std::string call = {}) const {
    Source joined{.call = std::move(call)};
    std::vector<std::string> seen;
    for (const std::string& name : split(names, ' ')) add(folder_ + '/' + name, joined, seen);
    return joined;
  }

 private:
  void add(const std::string& path, Source& joined, std::vector<std::string>& seen) const {
    if (std::find(seen.begin(), seen.end(), path) != seen.end()) return;
    seen.push_back(path);
    const std::vector<std::string> lines = split(texts_.at(path), '\n');
    const std::string folder = split(path, '/')[0];
    std::string body;
    for (std::size_t i = 1; i < lines.size(); ++i) {
      const std::string& line = lines[i];
      if (line.starts_with("from .")) {  // ".name", or "...folder.detail.name"
        const std::vector<std::string> parts = split(split(line, ' ')[1], '.');
        add((parts.size() == 2 ? folder : parts[3]) + '/' + parts.back(), joined, seen);
      } else if (line.starts_with("import ") || line.starts_with("from ")) {
        joined.include({.imports = {line}});
      } else if (!body.empty() || !line.empty()) {
        body += line + '\n';
      }
    }
    // interpreter.py knows a module by this first line.
    joined.helpers.push_back("# fxbench/" + folder + '/' + split(lines[0], '"')[0] + '\n' +
                             body.substr(0, body.find_last_not_of('\n') + 1));
  }

  std::string folder_;
  std::map<std::string, std::string_view> texts_;  ///< By "folder/name".
};

}  // namespace fxbench::detail
