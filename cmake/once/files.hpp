// The precompiled header of unoptimised units that read or write graphs and reports. What costs
// most to compile is compiled once, in files.cpp.
#pragma once

#include <fxbench/graph/file.hpp>
#include <fxbench/report/file.hpp>
#include <fxbench/report/findings.hpp>
#include <fxbench/report/render/csv.hpp>
#include <fxbench/report/render/html.hpp>
#include <fxbench/report/render/markdown.hpp>
#include <fxbench/report/render/text.hpp>

#define FXBENCH_FILES(prefix)                                         \
  namespace fxbench {                                                 \
  prefix template detail::Json detail::encode(const Graph&);          \
  prefix template detail::Json detail::encode(const Report&);         \
  prefix template void detail::decode(const Json&, Graph&, Missing);  \
  prefix template void detail::decode(const Json&, Report&, Missing); \
  prefix template Graph load_graph<>(const std::filesystem::path&);   \
  prefix template Graph graph_from_json<>(std::string_view);          \
  prefix template std::string to_json<>(const Graph&);                \
  prefix template Report report_from_json(std::string_view);          \
  prefix template std::string to_json<Report>(const Report&);         \
  prefix template std::vector<Finding> findings<>(const Report&);     \
  prefix template std::string to_csv(const Report&);                  \
  prefix template std::string to_html<>(const Report&);               \
  prefix template std::string to_markdown<>(const Report&);           \
  prefix template std::string to_text<>(const Report&);               \
  }

FXBENCH_FILES(extern)
