// Compiling a graph in a worker that makes none of its tensors.
#pragma once

#include <string>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/core/source.hpp>
#include <fxbench/core/text.hpp>
#include <fxbench/torch/detail/modules.hpp>
#include <fxbench/trial/detail/worker.hpp>

namespace fxbench::detail {

/// Gives the time that both passes took to compile. `source` is a spec's, and must run no kernel on
/// its inputs.
FXBENCH_LAZY Seconds compile_without_data(Worker& worker, Graph graph, Source source) {
  std::vector<std::string> devices;
  devices.reserve(graph.inputs.size());
  for (const Input& input : graph.inputs) {
    devices.push_back(python_string(
        input.tensor ? graph.storages.at(static_cast<std::size_t>(input.tensor->storage)).device
                     : ""));
  }
  for (Storage& storage : graph.storages) {
    storage.device = "meta";
    storage.pinned = false;
  }
  graph.values_file.clear();
  graph.ambient.missing_values.clear();
  source.call = "seconds_without_data(lambda inputs: " + source.call + ", inputs, [" +
                join(devices, ", ") + "])";
  source.include(torch_modules().source("without_data"));
  return Seconds(parse_json(worker.evaluate(source, graph)).get<double>());
}

}  // namespace fxbench::detail
