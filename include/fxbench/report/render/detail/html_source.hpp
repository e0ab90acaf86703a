// The annotated source of one graph, with each line's kernels and generated code.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/report/render/detail/html_graph.hpp>
#include <fxbench/report/render/detail/lines_table.hpp>

namespace fxbench::detail {

using FileAndLine = std::pair<std::string, std::int64_t>;

/// The times of some rows under each spec, in each pass.
class TimeColumns {
 public:
  /// The section must outlive it.
  FXBENCH_LAZY explicit TimeColumns(const Section& section) : section_(&section) {
    for (const Phase phase : {Phase::forward, Phase::backward}) {
      for (const LineRow* row : section.lines) {
        if (row->phase == phase) add_once(columns_, {phase, row->spec});
        if (row->phase == phase) totals_[{phase, row->spec}] += row->time;
      }
    }
  }

  FXBENCH_LAZY [[nodiscard]] std::string titles_html(const std::string& first) const {
    std::string out = "<div class=\"row soft\"><span>" + html_text(first) + "</span>";
    for (const auto& [phase, spec] : columns_)
      out += "<span>" + std::string(to_string(phase)) + "<br>" + html_text(spec) + "</span>";
    return out + "</div>\n";
  }

  /// Bars of one pass share a scale.
  FXBENCH_LAZY [[nodiscard]] std::string cells_html(const LineRows& rows) const {
    std::string out;
    for (const auto& [phase, spec] : columns_) {
      LineRow sum;
      for (const LineRow* row : rows) {
        if (row->phase != phase || row->spec != spec) continue;
        sum.time += row->time;
        sum.shared = sum.shared || row->shared;
        if (row->baseline) sum.baseline = sum.baseline.value_or(Seconds{}) + *row->baseline;
      }
      Seconds most{};
      for (const auto& [column, total] : totals_)
        most = std::max(most, column.first == phase ? total : Seconds{});
      out += notable_loss(sum, totals_.at({phase, spec})) > Seconds{} ? "<span class=\"warn\">"
                                                                      : "<span>";
      if (sum.time > Seconds{})
        out += line_time(sum) +
               bar_html(sum.time.count(), most.count(), colour_of(section_->settings->specs, spec));
      out += "</span>";
    }
    return out;
  }

 private:
  const Section* section_;
  std::vector<std::pair<Phase, std::string>> columns_;
  std::map<std::pair<Phase, std::string>, Seconds> totals_;
};

class SourcePanel {
 public:
  /// `anchor` is the section's. The report and the section must outlive the panel.
  FXBENCH_LAZY SourcePanel(const Report& report, const Section& section, std::string anchor)
      : section_(&section), anchor_(std::move(anchor)) {
    for (const LineRow* row : section.lines) {
      if (row->kind == LineRow::Kind::line) add_line(row->source).rows.push_back(row);
    }
    const auto add_operators = [&](const Reduction& reduction) {
      if (reduction.graph != section.graph.name) return;
      for (const OperatorAt& op : reduction.operators) add_line(op.source).blamed = true;
    };
    std::for_each(report.minimized.begin(), report.minimized.end(), add_operators);
    for (const Explanation& found : report.explanations) {
      if (found.minimized) add_operators(*found.minimized);
    }
    const std::map<FileAndLine, Line> named = lines_;
    for (const SourceLine& text : report.listing) {
      const auto near = named.lower_bound({text.file, text.line - 2});
      if (near != named.end() && near->first <= FileAndLine{text.file, text.line + 2})
        add_line(text).code = text.code;
    }
    for (const GeneratedCode& code : report.generated) {
      if (code.graph == section.graph.name) generated_.push_back(&code);
    }
  }

  /// Empty if the line is not shown.
  FXBENCH_LAZY [[nodiscard]] std::string anchor_of(const SourceLine& source) const {
    const auto found = lines_.find({source.file, source.line});
    return found == lines_.end()
               ? ""
               : anchor_ + 'l' + std::to_string(std::distance(lines_.begin(), found));
  }

  FXBENCH_LAZY [[nodiscard]] std::string html() const {
    if (lines_.empty() && section_->lines.empty()) return "";
    const TimeColumns columns(*section_);
    std::string out = "<div class=\"source\">" + columns.titles_html("");
    const FileAndLine* last = nullptr;
    for (const auto& [place, line] : lines_) {
      if (last == nullptr || last->first != place.first) {
        out += "<div class=\"file\">" +
               html_text(place.first.empty() ? "an unknown file" : place.first) + "</div>\n";
      } else if (last->second + 1 != place.second) {
        out += "<div class=\"gap\"></div>\n";
      }
      last = &place;
      const std::string id = anchor_of({place.first, place.second});
      out += line_html(
          "<code><i>" + std::to_string(place.second) + "</i>" + html_text(line.code) + "</code>",
          " id=\"" + id + (line.blamed ? "\" class=\"row blamed\"" : "\" class=\"row\""), line.rows,
          columns);
    }
    for (const auto kind : {LineRow::Kind::kernel, LineRow::Kind::host}) {
      LineRows rows = section_->lines;
      std::erase_if(rows, [&](const LineRow* row) { return row->kind != kind; });
      if (rows.empty()) continue;
      out += line_html(kind == LineRow::Kind::host ? "<span>Host time that no kernel covers</span>"
                                                   : "<span>Kernels whose line is not known</span>",
                       " class=\"row\"", rows, columns);
    }
    return element("h3", "Source") + out + "</div>\n" + generated_html();
  }

 private:
  struct Line {
    std::string code{};
    LineRows rows{};
    bool blamed = false;  ///< Minimising left it.
  };

  Line& add_line(const SourceLine& source) {
    return lines_.try_emplace({source.file, source.line}, Line{source.code}).first->second;
  }

  FXBENCH_LAZY [[nodiscard]] std::string line_html(const std::string& label,
                                                   const std::string& attributes,
                                                   const LineRows& rows,
                                                   const TimeColumns& columns) const {
    const std::string kernels = kernels_html(rows);
    const std::string cells = label + columns.cells_html(rows);
    if (kernels.empty()) return "<div" + attributes + '>' + cells + "</div>\n";
    return "<details><summary" + attributes + '>' + cells + "</summary>" + kernels + "</details>\n";
  }

  FXBENCH_LAZY [[nodiscard]] std::string kernels_html(LineRows rows) const {
    constexpr std::size_t most_kernels = 6;
    constexpr std::size_t most_rows = 60;
    sort_stably(rows, [](const LineRow* a, const LineRow* b) { return a->phase < b->phase; });
    std::string out;
    for (std::size_t n = 0; n < std::min(rows.size(), most_rows); ++n) {
      const LineRow& row = *rows[n];
      for (std::size_t i = 0; i < std::min(row.kernels.size(), most_kernels); ++i) {
        const LineKernel& kernel = row.kernels[i];
        const auto once = [&](const std::string& text) {
          return cell_html(i == 0 ? html_text(text) : "");
        };
        out += "<tr>" + once(std::string(to_string(row.phase))) + once(row.spec) +
               once(row.module) + cell_html(kernel_html(row, kernel), "prose") +
               cell_html(std::to_string(kernel.count), "number") +
               cell_html((kernel.shared ? "~" : "") + format_time(kernel.time), "number") +
               once(roofline_words(row)) + "</tr>\n";
      }
    }
    if (out.empty()) return out;
    return "<table><thead><tr><th>pass</th><th>spec</th><th>module</th><th>kernel</th><th "
           "class=\"number\">launches</th>"
           "<th class=\"number\">time</th><th>of the roofline</th></tr></thead><tbody>\n" +
           out + "</tbody></table>\n";
  }

  FXBENCH_LAZY static std::string roofline_words(const LineRow& row) {
    std::vector<std::string> rates;
    if (row.time <= Seconds{}) return "";
    if (row.flops) rates.push_back(figure(*row.flops / row.time.count() / 1e12) + " TFLOP/s");
    if (row.bytes) rates.push_back(format_fixed(*row.bytes / row.time.count() / 1e9, 1) + " GB/s");
    if (rates.empty()) return "";
    return (row.roofline ? format_fixed(100 * *row.roofline, 0) + "%" : "unknown") + " (" +
           join(rates, ", ") + ')';
  }

  FXBENCH_LAZY [[nodiscard]] std::string kernel_html(const LineRow& row,
                                                     const LineKernel& kernel) const {
    std::string name = html_text(shortened(plain_kernel_name(kernel.name), 160));
    for (std::size_t i = 0; i < generated_.size(); ++i) {
      const GeneratedCode& code = *generated_[i];
      if (std::tie(code.spec, code.phase, code.kernel) ==
          std::tie(row.spec, row.phase, kernel.name))
        return "<a href=\"#" + anchor_ + 'k' + std::to_string(i) + "\">" + name + "</a>";
    }
    return name;
  }

  /// Each stands once, since a fused kernel serves many lines. A link to one opens it.
  FXBENCH_LAZY [[nodiscard]] std::string generated_html() const {
    std::string out;
    for (std::size_t i = 0; i < generated_.size(); ++i) {
      const GeneratedCode& code = *generated_[i];
      out += "<details><summary>" + html_text(code.kernel) + " <span class=\"soft\">" +
             html_text(std::string(to_string(code.phase)) + ", " + code.spec) +
             "</span></summary><pre id=\"" + anchor_ + 'k' + std::to_string(i) + "\">" +
             html_text(shortened(code.code, 20000)) + "</pre></details>\n";
    }
    return out.empty() ? out
                       : "<details class=\"generated\"><summary>Generated code</summary>" + out +
                             "</details>\n";
  }

  const Section* section_;
  std::string anchor_;
  std::map<FileAndLine, Line> lines_;
  std::vector<const GeneratedCode*> generated_;
};

}  // namespace fxbench::detail
