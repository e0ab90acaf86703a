// Some changes as Python: the lines to paste, and what a trial runs.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/subject/detail/graph_source.hpp>
#include <fxbench/torch/change.hpp>

namespace fxbench::detail {

/// How the compilation that is to be changed was set up.
struct CompileSite {
  /// What torch.compile's mode or options came to. The value is empty if it is no literal.
  std::map<std::string, std::string> options{};
  /// False where we do not write the call of torch.compile, so that the config must serve.
  bool takes_options = true;
  std::string free_pass = "post_grad_custom_post_pass";  ///< One that the program does not use.
  std::string arguments{};  ///< torch.compile's others, each after a comma.
};

class Prescription {
 public:
  FXBENCH_LAZY Prescription(const CompilerChanges& changes, CompileSite site)
      : site_(std::move(site)) {
    using Kind = CompilerChange::Kind;
    std::map<Kind, std::vector<std::string>> names;
    for (const CompilerChange& change : changes) {
      if (change.kind == Kind::lines || change.kind == Kind::wrapper) {
        (change.kind == Kind::lines ? before_ : after_).push_back(change.value);
      } else if (change.value.empty()) {
        names[change.kind].push_back(change.name);
      } else if (change.group == Setting::Group::compile) {
        site_.arguments += ", " + change.name + '=' + change.value;
      } else {
        (change.is_global ? globals_ : settings_)[change.group][change.name] = change.value;
      }
    }
    is_eager_ = names.contains(Kind::eager);
    if (names.contains(Kind::blocks)) blocks_ = names[Kind::blocks][0];
    auto& options = settings_[Setting::Group::inductor];
    if (names.contains(Kind::pass))
      options["disabled_passes"] = python_string(join(names[Kind::pass], ","));
    if (names.contains(Kind::decomposition)) {
      // Inductor would fall back by itself, but refuses to where the variable CI is set.
      prelude_ +=
          "from torch._inductor import decomposition, lowering\n\nfor op in [torch.ops." +
          join(names[Kind::decomposition], ", torch.ops.") +
          "]:\n"
          "    decomposition.decompositions.pop(op, None)\n"
          "    decomposition.fast_random_decomps().pop(op, None)\n"
          "    if op not in lowering.lowerings:\n"
          "        lowering.make_fallback(op, lowering.constrain_to_fx_strides, warn=False)\n";
      options["fx_graph_cache"] = "False";  // Its keys do not hold the table.
    }
    if (names.contains(Kind::lowering)) {
      prelude_ +=
          "def use_eager_kernels(graph):\n    for node in graph.nodes:\n        if "
          "str(node.target) in " +
          python_list(names[Kind::lowering]) +
          ":\n            node.meta[\"should_fallback\"] = True\n";
      options[site_.free_pass] = "use_eager_kernels";
    }
  }

  /// For a side that shares its process: the settings are in force only inside this context.
  FXBENCH_LAZY [[nodiscard]] Source context() const {
    Entries groups;
    for (const auto& [group, values] : settings_)
      groups[std::string(to_string(group))] = dictionary(values);
    return torch_modules().source("steps",
                                  python_call("with_remedy", prelude_, dictionary(groups)));
  }

  /// What `context` does, as lines to paste.
  FXBENCH_LAZY [[nodiscard]] std::string text() const {
    Entries options = settings_.at(Setting::Group::inductor);
    // A backend's own patches would win over the config.
    const bool passes_them = site_.takes_options || !site_.options.empty();
    std::vector<std::string> lines = opening(passes_them);
    if (options.empty() || !passes_them) return join(lines, "\n");
    for (const auto& [name, value] : site_.options) {
      if (!value.empty()) options.emplace(name, value);
      if (!options.contains(name))
        lines.push_back("# Keep your " + printable(name) + " among the options.");
    }
    lines.push_back(site_.takes_options ? "model = torch.compile(model" + site_.arguments +
                                              ", options=" + dictionary(options) + ')'
                                        : "compile_fx(graph_module, inputs, config_patches=" +
                                              dictionary(options) + ")  # In your backend.");
    return join(lines, "\n");
  }

  /// Statements that bind `model` to its compiled form. If the site takes no options, they come
  /// before a program that compiles itself, and name no model.
  FXBENCH_LAZY [[nodiscard]] std::string program() const {
    std::vector<std::string> lines = opening(site_.takes_options);
    const Entries& options = settings_.at(Setting::Group::inductor);
    const std::string arguments =
        site_.arguments + (options.empty() ? "" : ", options=" + dictionary(options));
    if (!site_.takes_options) {
      if (is_eager_) lines.emplace_back("torch.compiler.set_stance(\"force_eager\")");
    } else if (is_eager_) {
      lines.emplace_back("# Do not compile the model.");
    } else if (blocks_) {
      lines.push_back("for block in model.get_submodule(" + python_string(*blocks_) +
                      ").children():\n    block.compile(" +
                      (arguments.empty() ? "" : arguments.substr(2)) + ')');
    } else {
      lines.push_back("model = torch.compile(model" + arguments + ')');
    }
    lines.insert(lines.end(), after_.begin(), after_.end());
    return join(lines, "\n");
  }

  /// For a target's side in a process of its own. It runs the very text of `program`.
  FXBENCH_LAZY [[nodiscard]] Source callable_source() const {
    const Code alone{"whole.alone"};
    if (site_.takes_options)
      return subject_modules().source(
          "pasted", python_call("compile_as_pasted", program(), alone, Code{"function"}));
    Source source = subject_modules().source(
        "pasted", is_eager_ ? "left_as_written(function)" : "torch.compile(function)");
    source.helpers.push_back(python_call("run_pasted", program(), alone));
    return source;
  }

 private:
  using Entries = std::map<std::string, std::string>;
  using Groups = std::map<Setting::Group, Entries>;

  /// All that comes before the call of torch.compile.
  FXBENCH_LAZY [[nodiscard]] std::vector<std::string> opening(bool passes_options) const {
    std::vector<std::string> lines;
    if (!prelude_.empty()) lines.push_back(prelude_);
    Groups configs = settings_;
    if (passes_options) configs.erase(Setting::Group::inductor);
    for (const auto& [group, values] : globals_)
      configs[group].insert(values.begin(), values.end());
    for (const auto& [group, values] : configs) {
      // Importing `torch.x` inside a function would make `torch` a local name there.
      const std::string config = config_module(group);
      if (!values.empty() &&
          (config.starts_with("torch._functorch") || config.starts_with("torch.fx")))
        lines.push_back("import " + config + " as _config  # This only loads it.");
      for (const auto& [name, value] : values) lines.push_back(config + '.' + name + " = " + value);
    }
    lines.insert(lines.end(), before_.begin(), before_.end());
    return lines;
  }

  FXBENCH_LAZY static std::string dictionary(const Entries& entries) {
    std::vector<std::string> items;
    for (const auto& [key, value] : entries) items.push_back(python_string(key) + ": " + value);
    return '{' + join(items, ", ") + '}';
  }

  CompileSite site_;
  std::string prelude_;
  Groups settings_, globals_;
  std::vector<std::string> before_, after_;
  std::optional<std::string> blocks_;
  bool is_eager_ = false;
};

}  // namespace fxbench::detail
