// The statuses, notes and warnings of some sections, each said once.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/report/detail/overlap.hpp>
#include <fxbench/report/detail/section.hpp>
#include <fxbench/report/render/detail/words.hpp>

namespace fxbench::detail {

class Remarks {
 public:
  /// The sections must outlive it.
  FXBENCH_LAZY explicit Remarks(const std::vector<const Section*>& sections) {
    std::map<std::pair<const Section*, std::string>, std::size_t> places;
    for (const Section* section : sections) {
      if (!section->graph.same_as.empty()) continue;
      for (const Row* row : section->results) {
        const auto add = [&](const Section* owner, const std::string& text) {
          const auto [place, added] = places.try_emplace({owner, text}, all_.size());
          Remark& remark = added ? all_.emplace_back(Remark{text}) : all_[place->second];
          add_once(remark.sections, section);
          remark.whom.add(*row);
        };
        // A status is the section's result, so it stays there.
        if (const Measurement& result = row->measurement; !result.ok())
          add(section, std::string(to_string(result.status)) + ": " + result.reason);
        for (const std::string& text : texts_of(*section, *row)) add(nullptr, text);
      }
    }
  }

  /// Those that no other section has.
  FXBENCH_LAZY [[nodiscard]] std::vector<std::string> of(const Section& section) const {
    std::vector<std::string> lines;
    for (const Remark& remark : all_) {
      if (remark.sections.size() == 1 && remark.sections[0] == &section)
        lines.push_back(words(remark));
    }
    return lines;
  }

  /// Those that several have. A whole run goes by its target's name only if there are several.
  FXBENCH_LAZY [[nodiscard]] std::vector<std::string> shared(bool name_targets) const {
    std::vector<std::string> lines;
    for (const Remark& remark : all_) {
      if (remark.sections.size() < 2) continue;
      std::vector<std::string> names;
      names.reserve(remark.sections.size());
      for (const Section* section : remark.sections)
        names.push_back(section->whole && !name_targets ? "the whole run"
                                                        : shown_name(section->graph.name));
      lines.push_back(words(remark) + " (in " + listed(names, 4) + ')');
    }
    return lines;
  }

 private:
  struct Whom {
    std::vector<std::string> specs{};
    std::vector<std::string> timers{};
    std::vector<std::string> phases{};

    void add(const Row& row) {
      add_once(specs, row.spec);
      add_once(timers, row.timer);
      if (row.phase != Phase::both) add_once(phases, std::string(to_string(row.phase)));
    }
  };

  struct Remark {
    std::string text{};
    std::vector<const Section*> sections{};
    Whom whom{};
  };

  FXBENCH_LAZY static std::vector<std::string> texts_of(const Section& section, const Row& row) {
    std::vector<std::string> texts;
    for (const std::string& text : row.notes) texts.push_back("note: " + text);
    for (const std::string& why : row.compiling.ungraphed)
      texts.push_back("note: CUDA graphs were skipped: " + why);
    for (const std::string& text : row.measurement.warnings) texts.push_back("warning: " + text);
    if (std::string overlap = overlap_remark(section, row); !overlap.empty())
      texts.push_back(std::move(overlap));
    return texts;
  }

  /// It names the specs, timers and passes that it concerns, unless that is all of them.
  FXBENCH_LAZY static std::string words(const Remark& remark) {
    Whom everyone;
    for (const Section* section : remark.sections) {
      for (const Row* row : section->results) everyone.add(*row);
    }
    std::vector<std::string> whom;
    for (const auto part : {&Whom::specs, &Whom::timers, &Whom::phases}) {
      if ((remark.whom.*part).size() < (everyone.*part).size())
        whom.push_back(join(remark.whom.*part, " and "));
    }
    return (whom.empty() ? "" : join(whom, ", ") + ": ") + remark.text;
  }

  std::vector<Remark> all_;
};

}  // namespace fxbench::detail
