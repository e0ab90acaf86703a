// A change to the compiler that may cure a fault: in words, as lines to paste, and as a trial.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/report/explanation.hpp>
#include <fxbench/subject/detail/graph_source.hpp>

namespace fxbench::detail {

/// It takes away one possible cause.
struct Remedy {
  Explanation::Cause kind = Explanation::Cause::setting;
  std::string name{};   ///< Of a setting, a pass or an operator.
  std::string value{};  ///< In Python. Set if a setting makes the change.
  Setting::Group group = Setting::Group::inductor;
  bool is_own = false;  ///< It puts back the default of what the program or the spec has set.
  std::string code{};   ///< The name of the user's pass.
};

using Remedies = std::vector<Remedy>;

FXBENCH_LAZY std::string cause_words(const Remedy& remedy) {
  using Cause = Explanation::Cause;
  if (!remedy.code.empty()) return "your pass " + remedy.code + " (" + remedy.name + ')';
  if (remedy.kind == Cause::fusion) return "the fusion of kernels";
  if (remedy.kind == Cause::setting)
    return (remedy.is_own ? "your setting " : "the setting ") + remedy.name;
  return "the " + std::string(to_string(remedy.kind)) +
         (remedy.kind == Cause::pass ? " " : " of ") + remedy.name;
}

/// "the lowering of a, b and 7 more"
FXBENCH_LAZY std::string cause_words(const Remedies& remedies) {
  constexpr std::size_t most = 8;
  std::vector<std::string> words;
  for (std::size_t i = 0; i < remedies.size() && i < most; ++i) {
    const bool alike =
        i > 0 && remedies[i].kind == remedies[i - 1].kind && remedies[i].code.empty();
    words.push_back(alike ? remedies[i].name : cause_words(remedies[i]));
  }
  return join(words, ", ") +
         (remedies.size() > most ? " and " + std::to_string(remedies.size() - most) + " more" : "");
}

/// How the fault's compilation was set up.
struct CompileSite {
  /// What torch.compile's mode or options came to. The value is empty if it is no literal.
  std::map<std::string, std::string> options{};
  bool takes_options = true;  ///< False under a backend of the user's, which needs the config.
  std::string free_pass = "post_grad_custom_post_pass";  ///< One that the program does not use.
  std::string arguments{};  ///< torch.compile's others, each after a comma.
};

/// Some remedies as Python. A trial runs the same lines that the user is shown.
class Prescription {
 public:
  FXBENCH_LAZY Prescription(const Remedies& remedies, CompileSite site) : site_(std::move(site)) {
    using Cause = Explanation::Cause;
    std::map<Cause, std::vector<std::string>> names;
    for (const Remedy& remedy : remedies) {
      if (remedy.value.empty()) {
        names[remedy.kind].push_back(remedy.name);
      } else {
        settings_[remedy.group][remedy.name] = remedy.value;
      }
    }
    auto& options = settings_[Setting::Group::inductor];
    if (names.contains(Cause::pass))
      options["disabled_passes"] = python_string(join(names[Cause::pass], ","));
    if (names.contains(Cause::decomposition)) {
      // Inductor would fall back by itself, but refuses to where the variable CI is set.
      prelude_ +=
          "from torch._inductor import decomposition, lowering\n\nfor op in [torch.ops." +
          join(names[Cause::decomposition], ", torch.ops.") +
          "]:\n"
          "    decomposition.decompositions.pop(op, None)\n"
          "    decomposition.fast_random_decomps().pop(op, None)\n"
          "    if op not in lowering.lowerings:\n"
          "        lowering.make_fallback(op, lowering.constrain_to_fx_strides, warn=False)\n";
      options["fx_graph_cache"] = "False";  // Its keys do not hold the table.
    }
    if (names.contains(Cause::lowering)) {
      prelude_ +=
          "def use_eager_kernels(graph):\n    for node in graph.nodes:\n        if "
          "str(node.target) in " +
          python_list(names[Cause::lowering]) +
          ":\n            node.meta[\"should_fallback\"] = True\n";
      options[site_.free_pass] = "use_eager_kernels";
    }
  }

  FXBENCH_LAZY [[nodiscard]] Source context() const {
    Entries groups;
    for (const auto& [group, values] : settings_)
      groups[std::string(to_string(group))] = dictionary(values);
    return torch_modules().source("steps",
                                  python_call("with_remedy", prelude_, dictionary(groups)));
  }

  FXBENCH_LAZY [[nodiscard]] std::string text() const {
    std::vector<std::string> lines;
    if (!prelude_.empty()) lines.push_back(prelude_);
    Entries options = settings_.at(Setting::Group::inductor);
    // A backend's own patches would win over the config.
    const bool passes_them = site_.takes_options || !site_.options.empty();
    for (const auto& [group, values] : settings_) {
      if (values.empty() || (group == Setting::Group::inductor && passes_them)) continue;
      lines.push_back("import " + config_module(group));
      for (const auto& [name, value] : values)
        lines.push_back(config_module(group) + '.' + name + " = " + value);
    }
    if (options.empty() || !passes_them) return join(lines, "\n");
    for (const auto& [name, value] : site_.options) {
      if (!value.empty()) options.emplace(name, value);
      if (!options.contains(name))
        lines.push_back("# Keep your " + printable(name) + " among the options.");
    }
    lines.push_back(site_.takes_options ? "torch.compile(model" + site_.arguments +
                                              ", options=" + dictionary(options) + ')'
                                        : "compile_fx(graph_module, inputs, config_patches=" +
                                              dictionary(options) + ")  # In your backend.");
    return join(lines, "\n");
  }

 private:
  using Entries = std::map<std::string, std::string>;

  FXBENCH_LAZY static std::string dictionary(const Entries& entries) {
    std::vector<std::string> items;
    for (const auto& [key, value] : entries) items.push_back(python_string(key) + ": " + value);
    return '{' + join(items, ", ") + '}';
  }

  CompileSite site_;
  std::string prelude_;
  std::map<Setting::Group, Entries> settings_;
};

}  // namespace fxbench::detail
