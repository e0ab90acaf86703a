// Graphs, specs, timers and reports. cli.hpp, checks.hpp, doctest.hpp, report/merge.hpp,
// report/regressions.hpp and trace/ are included on their own.
#pragma once

#include <fxbench/benchmark.hpp>
#include <fxbench/capture/capture.hpp>
#include <fxbench/core/interleave.hpp>
#include <fxbench/core/measure.hpp>
#include <fxbench/explain/explain.hpp>
#include <fxbench/graph/file.hpp>
#include <fxbench/graph/print.hpp>
#include <fxbench/graph/sizes.hpp>
#include <fxbench/graph/slice.hpp>
#include <fxbench/graph/summary.hpp>
#include <fxbench/minimize/minimize.hpp>
#include <fxbench/report.hpp>
#include <fxbench/report/file.hpp>
#include <fxbench/report/findings.hpp>
#include <fxbench/report/render/text.hpp>
#include <fxbench/spec/aot_inductor.hpp>
#include <fxbench/spec/backend.hpp>
#include <fxbench/spec/cuda_graph.hpp>
#include <fxbench/spec/eager.hpp>
#include <fxbench/spec/inductor.hpp>
#include <fxbench/spec/nvfuser.hpp>
#include <fxbench/spec/thunder.hpp>
#include <fxbench/spec/torch_compile.hpp>
#include <fxbench/subject/levels.hpp>
#include <fxbench/subject/observe.hpp>
#include <fxbench/timer/timers.hpp>
#include <fxbench/tune/tune.hpp>
