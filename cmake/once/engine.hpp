// The precompiled header of unoptimised units that use LibTorch. The engine is compiled once for
// them all, in engine.cpp.
#pragma once

#include <Python.h>

#include <c10/util/Logging.h>

#include <fxbench/explain/detail/explain_target.hpp>
#include <fxbench/fxbench.hpp>

#include "files.hpp"

// Were Logging.h first read after doctest.h, its CHECK would silently replace doctest's.
#undef CHECK

#define FXBENCH_ENGINE(prefix)                                                                     \
  namespace fxbench::detail {                                                                      \
  prefix template Session::Session(const Function&, const LoadOptions&);                           \
  prefix template Session::Session(const Graph&, const LoadOptions&);                              \
  prefix template Session::Session(const Target&, const LoadOptions&);                             \
  prefix template Json Server::answer<>(const Json&, const Announce&);                             \
  prefix template Captured capture_target<>(const Target&, const std::string&, bool);              \
  prefix template Gathered gather<>(const std::vector<Target>&, const Pool&, const ReportOptions&, \
                                    const std::string&);                                           \
  prefix template Report run_report<>(Pool&, Gathered, const ReportOptions&, const FollowUp&);     \
  prefix template void follow_up<>(Report&, const Gathered&, Pool&, const ReportOptions&);         \
  prefix template Reduced run_minimize<>(Worker&, Graph, const Inquiry&);                          \
  prefix template Explanation explain_target<>(Pool&, const Gathered&, const Inquiry&);            \
  }

FXBENCH_ENGINE(extern)
