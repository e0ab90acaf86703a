// The policies of one program with their types erased, so that they can be chosen by name.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <string>
#include <vector>

#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/for_each.hpp>

#include <fxbench/core/concepts.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/spec/backend.hpp>
#include <fxbench/subject/options.hpp>
#include <fxbench/trial/detail/policies.hpp>

namespace fxbench::detail {

FXBENCH_LAZY void require_distinct(const std::vector<std::string>& names, const char* kind,
                                   const char* advice) {
  if (names.empty()) throw InputError("name at least one " + std::string(kind));
  for (auto name = names.begin(); name != names.end(); ++name) {
    const auto same_file = [&](const std::string& other) {
      return file_word(other) == file_word(*name);
    };
    if (std::any_of(names.begin(), name, same_file)) {
      throw InputError("the " + std::string(kind) + ' ' + *name + " is named twice" + advice);
    }
  }
}

/// As in Setup.
inline std::vector<std::string> types_of(const std::vector<AnySpec>& specs,
                                         const std::vector<AnyTimer>& timers) {
  std::vector<std::string> types;
  types.reserve(specs.size() + timers.size());
  for (const AnySpec& spec : specs) types.push_back(spec.type);
  for (const AnyTimer& timer : timers) types.push_back(timer.type);
  return types;
}

struct Catalog {
  std::vector<AnySpec> specs{};
  std::vector<AnyTimer> timers{};

  /// Tells one catalog from another in the same program.
  [[nodiscard]] std::string key() const {
    return join(names_of(specs), ",") + '/' + join(names_of(timers), ",");
  }

  /// Reads `[LABEL=]NAME[:key=value...]` or `LABEL=file.py:function`.
  FXBENCH_LAZY [[nodiscard]] AnySpec spec(const std::string& text) const {
    const auto exact =
        std::find_if(specs.begin(), specs.end(), [&](auto& s) { return s.name == text; });
    if (exact != specs.end()) return *exact;
    const std::size_t equals = text.find('=');
    const bool labelled = equals < text.find(':');
    const std::string definition = labelled ? text.substr(equals + 1) : text;
    const std::vector<std::string> parts = split(definition, ':');
    const bool file =
        parts[0].ends_with(".py") || (parts.size() > 1 && parts[parts.size() - 2].ends_with(".py"));
    AnySpec found = file ? with_source({}, backend_source(definition)) : configured(parts);
    if (file) {
      found.name = parts.back();
      found.callable_source = backend_callable_source(definition);
      found.labelled_source = label_inductor_kernels(*found.source);
      found.short_source = backend_short_source(definition);
      found.eager_random = inductor_drawing_as_eager();
      found.backend_file = parse_target(definition).file;
    }
    if (labelled) found.name = text.substr(0, equals);
    if (found.name.empty()) throw InputError("the label in " + python_string(text) + " is empty");
    return found;
  }

  FXBENCH_LAZY [[nodiscard]] std::vector<AnySpec> choose_specs(
      const std::vector<std::string>& texts) const {
    std::vector<AnySpec> chosen;
    chosen.reserve(texts.size());
    for (const std::string& text : texts) chosen.push_back(spec(text));
    require_distinct(names_of(chosen), "spec", "; give one a label, as in again=eager");
    return chosen;
  }

  FXBENCH_LAZY [[nodiscard]] std::vector<AnyTimer> choose_timers(
      const std::vector<std::string>& names) const {
    std::vector<AnyTimer> chosen;
    chosen.reserve(names.size());
    for (const std::string& name : names) chosen.push_back(named(timers, name, "timer"));
    require_distinct(names, "timer", "");
    return chosen;
  }

 private:
  FXBENCH_LAZY [[nodiscard]] AnySpec configured(const std::vector<std::string>& parts) const {
    const AnySpec& base = named(specs, parts[0], "spec");
    SpecOptions options;
    std::string name = base.name;
    for (auto part = parts.begin() + 1; part != parts.end(); ++part) {
      const std::size_t equals = part->find('=');
      if (equals == std::string::npos || equals == 0) {
        throw InputError("the option " + python_string(*part) + " of " + base.name +
                         " should be key=value");
      }
      const std::string key = part->substr(0, equals);
      const std::string& value = options[key] = part->substr(equals + 1);
      const std::string literal = python_literal(value);
      name += '-' + (literal[0] == '"' ? value : literal == "True" ? key : key + '-' + value);
    }
    if (options.empty()) return base;
    AnySpec result;
    if (base.over && options.contains("over")) {
      // Any other option belongs to the inner spec.
      std::vector<std::string> inner{options["over"]};
      std::copy_if(parts.begin() + 1, parts.end(), std::back_inserter(inner),
                   [](const std::string& part) { return !part.starts_with("over="); });
      result = base.over(configured(inner));
    } else if (base.with_options) {
      result = base.with_options(options);
    } else {
      throw InputError(base.name + (base.over ? " has one option, over=SPEC" : " has no options"));
    }
    result.name = name;
    return result;
  }
};

template <class... SpecTypes, class... TimerTypes>
Catalog make_catalog(Specs<SpecTypes...> /*unused*/, Timers<TimerTypes...> /*unused*/) {
  namespace hana = boost::hana;
  Catalog catalog;
  if constexpr ((check_compiles<SpecTypes>() && ...) && (check_times<TimerTypes>() && ...)) {
    hana::for_each(hana::basic_tuple<std::type_identity<SpecTypes>...>{}, [&](auto type) {
      catalog.specs.push_back(erase_spec<typename decltype(type)::type>());
    });
    hana::for_each(hana::basic_tuple<std::type_identity<TimerTypes>...>{}, [&](auto type) {
      catalog.timers.push_back(erase_timer<typename decltype(type)::type>());
    });
  }
  return catalog;
}

}  // namespace fxbench::detail
