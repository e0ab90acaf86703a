// Finds out what `--against` names, and makes its files ready.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <fxbench/capture/detail/checkout.hpp>
#include <fxbench/capture/detail/launch.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/report/versions.hpp>
#include <fxbench/run/detail/revision.hpp>

namespace fxbench::detail {

/// A revision's files last as long as it does.
class Against {
 public:
  /// `file` is the first target's, or the script's. Throws InputError.
  FXBENCH_LAZY Against(const std::string& text, const std::filesystem::path& file)
      : file_(std::filesystem::weakly_canonical(std::filesystem::absolute(file))),
        repository_(repository_around(file_.parent_path())),
        other_{.label = text} {
    // A benchmark may lie outside the project that it imports.
    if (repository_.empty()) repository_ = repository_around(".");
    if (!repository_.empty()) other_.commit = commit_named(repository_, text);
    const bool exists = std::filesystem::exists(text);
    if (exists && !other_.commit.empty()) {
      throw InputError(text + " is both a path and a revision; write ./" + text + " or " + text +
                       "~0");
    }
    if (!other_.commit.empty()) {
      const std::filesystem::path into =
          std::filesystem::canonical(scratch_.emplace().path()) / repository_.filename();
      write_revision(repository_, other_.commit, into);
      other_.checkout = {repository_, into};
    } else if (is_file(text + "/pyvenv.cfg")) {
      use_python(text + "/bin/python");
    } else if (std::filesystem::is_directory(text)) {
      const std::filesystem::path folder = std::filesystem::canonical(text);
      other_.checkout = {counterpart_of(folder), folder};
    } else if (exists || (names_python(text) && is_on_path(text))) {
      use_python(text);
    } else {
      throw InputError("there is no folder or Python " + text +
                       (repository_.empty() ? ", and no git repository to look for that revision in"
                                            : ", and no such revision in " + repository_.string()));
    }
  }

  [[nodiscard]] const OtherVersion& other() const { return other_; }

  /// With the other version's files named as the user would find them.
  FXBENCH_LAZY [[nodiscard]] std::string without_scratch(std::string text) const {
    const std::string root = other_.checkout.here + '/';
    for (auto at = text.find(root); scratch_ && at != text.npos; at = text.find(root, at))
      text.erase(at, root.size());
    return text;
  }

 private:
  FXBENCH_LAZY void use_python(const std::string& python) {
    constexpr const char* question =
        "import importlib.metadata as m, importlib.util as u, sys\n"
        "v = u.find_spec('torch') and m.version('torch')\n"
        "new = v and tuple(map(int, v.split('.')[:2])) >= (2, 11)\n"
        "print(sys.executable if new else '-' + (v or ''))";
    Spawn spawn;
    const std::string answer =
        split(output_of(spawn, {python, "-c", question}).value_or(""), '\n').at(0);
    if (answer.empty()) throw InputError(other_.label + " is not a Python that can be run");
    if (answer[0] == '-') {
      throw InputError(other_.label + " has " +
                       (answer == "-" ? "no torch" : "torch " + answer.substr(1)) +
                       ", and needs torch 2.11 or newer");
    }
    other_.python = answer;
    const std::string root = repository_.empty() ? file_.parent_path() : repository_;
    other_.checkout = {root, root};
  }

  /// The folder around the file of which `folder` is another version.
  FXBENCH_LAZY [[nodiscard]] std::filesystem::path counterpart_of(
      const std::filesystem::path& folder) const {
    std::vector<std::filesystem::path> roots{std::filesystem::current_path()};
    if (!repository_.empty()) roots.insert(roots.begin(), repository_);
    for (auto above = file_.parent_path(); above.has_relative_path(); above = above.parent_path())
      roots.push_back(above);
    const auto fits = std::find_if(roots.begin(), roots.end(), [&](const auto& root) {
      return is_inside(file_, root) &&
             std::filesystem::exists(folder / file_.lexically_relative(root));
    });
    return fits != roots.end() ? *fits : roots[0];
  }

  std::filesystem::path file_;
  std::filesystem::path repository_;
  OtherVersion other_;
  std::optional<ScratchFolder> scratch_;
};

/// Throws InputError unless the other side has run its own files, and only those.
FXBENCH_LAZY void require_own_files(const OtherVersion& other, const LoadedCode& loaded) {
  if (!loaded.strays.empty()) {
    throw InputError("the side for " + other.label + " loaded the work tree's " + loaded.strays[0] +
                     " after all, so it would not be that version");
  }
  if (loaded.files.empty() && other.python.empty()) {
    throw InputError("the program loads no file of " + other.label +
                     ", so both sides would run the same code; is it installed as a copy?");
  }
}

}  // namespace fxbench::detail
