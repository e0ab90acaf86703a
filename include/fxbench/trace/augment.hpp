// Copies a trace, adding `kernel_flop` and `kernel_num_gb` to kernels and their operators.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <fxbench/core/error.hpp>
#include <fxbench/trace/detail/input.hpp>
#include <fxbench/trace/detail/output.hpp>
#include <fxbench/trace/detail/reader.hpp>
#include <fxbench/trace/detail/records.hpp>
#include <fxbench/trace/detail/share.hpp>
#include <fxbench/trace/detail/works.hpp>
#include <fxbench/trace/options.hpp>

namespace fxbench::trace {
namespace detail {

/// Copies a file while ranges of it are replaced, in the file's order.
class Patcher {
 public:
  Patcher(const std::filesystem::path& path, const Document& document, Output& output)
      : path_(path), document_(document), input_(path), output_(output) {}

  void replace(std::uint64_t begin, std::uint64_t end, std::string_view text) {
    repair_before(begin);
    apply(begin, end, text);
  }

  void finish() {
    repair_before(document_.size + 1);
    apply(document_.size, document_.size, "");
    if (window_.ensure(1)) changed();
  }

 private:
  [[noreturn]] void changed() const {
    throw InputError(path_.string() + " changed while it was read");
  }

  void repair_before(std::uint64_t offset) {
    for (; repaired_ < document_.repairs.size(); ++repaired_) {
      const Edit& edit = document_.repairs[repaired_];
      if (edit.begin >= offset) break;
      apply(edit.begin, edit.end, edit.text);
    }
  }

  void apply(std::uint64_t begin, std::uint64_t end, std::string_view text) {
    pass(begin, true);
    output_.write(text);
    pass(end, false);
  }

  void pass(std::uint64_t offset, bool copy) {
    while (window_.offset() < offset) {
      if (!window_.ensure(1)) changed();
      const auto count = std::min<std::uint64_t>(window_.available(), offset - window_.offset());
      if (copy) output_.write({window_.cursor(), count});
      window_.move_to(window_.cursor() + count);
    }
  }

  std::filesystem::path path_;
  const Document& document_;
  Input input_;
  Window window_{input_, default_chunk};
  Output& output_;
  std::size_t repaired_ = 0;
};

struct Addition {
  std::uint64_t site;
  Figures figures;
  bool only_corrects;  ///< A helper kernel gets no fields, but loses a figure that it was given.
};

/// FLOPs as a whole number, bytes as gigabytes.
inline void append_figure(std::string& out, const Figures& figures, std::size_t which) {
  std::array<char, 64> text{};
  char* last = text.data() + text.size();
  const auto written = which == 0
                           ? std::to_chars(text.data(), last, figures[0], std::chars_format::fixed)
                           : std::to_chars(text.data(), last, figures[1] / 1e9);
  out.append(text.data(), written.ptr);
}

inline std::deque<Addition> additions(const Records& records, const Options& options) {
  std::deque<Addition> all;
  const auto add = [&](std::uint64_t site, const Figures& figures, bool only_corrects) {
    if (site != 0 && (known(figures[0]) || known(figures[1])))
      all.push_back({site, figures, only_corrects});
  };
  Sharer(records, options).for_each_group([&](const Group& group) {
    if (group.op == none) return;
    add(records.sites.ops[group.op], group.total, false);
    for (std::size_t i = 0; i < group.kernels.size(); ++i) {
      add(records.sites.activities[group.kernels[i]], group.shares[i], group.excused(i));
    }
  });
  std::sort(all.begin(), all.end(),
            [](const Addition& a, const Addition& b) { return a.site < b.site; });
  return all;
}

inline void write_additions(const std::deque<Addition>& all, const Sites& sites, Patcher& patcher) {
  auto written = sites.written.begin();
  std::string text;
  for (Addition addition : all) {
    for (; written != sites.written.end() && written->site <= addition.site; ++written) {
      if (written->site != addition.site) continue;
      double& figure = addition.figures.at(written->which);
      if (known(figure) && figure != written->value) {
        text.clear();
        append_figure(text, addition.figures, written->which);
        patcher.replace(written->begin, written->end, text);
      }
      figure = unknown;
    }
    text.clear();
    for (std::size_t which = 0; which < 2; ++which) {
      if (!known(addition.figures.at(which)) || addition.only_corrects) continue;
      text += which == 0 ? ", \"kernel_flop\": " : ", \"kernel_num_gb\": ";
      append_figure(text, addition.figures, which);
    }
    patcher.replace(addition.site, addition.site, text);
  }
}

/// Whether the file holds a trace that `augment` did not write. No profiler gives kernels figures.
inline bool is_unaugmented_trace(const std::filesystem::path& path) {
  std::error_code absent;
  if (!std::filesystem::is_regular_file(path, absent)) return false;
  bool has_events = false;
  try {
    Reader reader(path);
    while (const Event* event = reader.next()) {
      if (carries_figures(*event) && category((*event)[Key::cat]) == Category::kernel) return false;
      has_events = true;
    }
    return has_events;
  } catch (const InputError&) {
    return has_events;
  }
}

inline std::vector<std::string> augment(const std::filesystem::path& input,
                                        const std::filesystem::path& output, const Options& options,
                                        const Tuning& tuning) {
  require_rereadable(input);
  Records records = load_and_link(input, options, true, tuning);
  if (records.document.damaged()) refuse_to_replace(input, output);
  Output file(output);
  Patcher patcher(input, records.document, file);
  const std::deque<Addition> all = additions(records, options);
  if (all.empty()) {
    records.warnings.emplace_back(
        "nothing was added: it needs GPU kernels of known operators, and record_shapes=True");
  }
  write_additions(all, records.sites, patcher);
  patcher.finish();
  file.commit();
  return std::move(records.warnings);
}

}  // namespace detail

/// Every other byte stays as it is, except that damaged parts are left out. Gives the warnings.
inline std::vector<std::string> augment(const std::filesystem::path& input,
                                        const std::filesystem::path& output,
                                        const Options& options = {}) {
  return detail::augment(input, output, options, {});
}

}  // namespace fxbench::trace
