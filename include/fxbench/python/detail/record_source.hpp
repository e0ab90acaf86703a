// The Python that turns live FX graphs into the JSON of graphs.
#pragma once

#include <fxbench/core/source.hpp>
#include <fxbench/graph/detail/source.hpp>

namespace fxbench::detail {

/// `Recording` and what it stands on: live FX graphs and tensors to the JSON of a graph.
inline Source record_source() {
  Source source = replay_source().include(unpickle_source());
  for (const char* file : {
#include <fxbench/python/detail/private_text.py>
           ,
#include <fxbench/python/detail/errors.py>
           ,
#include <fxbench/python/detail/describe_basics.py>
           ,
#include <fxbench/python/detail/names.py>
           ,
#include <fxbench/python/detail/describe_graph.py>
           ,
#include <fxbench/python/detail/replayable.py>
           ,
#include <fxbench/python/detail/describe_tensors.py>
           ,
#include <fxbench/python/detail/describe_inputs.py>
           ,
#include <fxbench/python/detail/pickle_objects.py>
           ,
#include <fxbench/python/detail/pickle_classes.py>
           ,
#include <fxbench/python/detail/pickle_constants.py>
           ,
#include <fxbench/python/detail/pickle_code.py>
           ,
#include <fxbench/python/detail/describe_settings.py>
           ,
#include <fxbench/python/detail/record.py>
       }) {
    source.include(embedded_source(file));
  }
  return source;
}

/// `Recorder`, the Dynamo backend, and what it stands on.
inline Source recorder_source() {
  Source source = record_source();
  for (const char* file : {
#include <fxbench/python/detail/events.py>
           ,
#include <fxbench/python/detail/account.py>
           ,
#include <fxbench/python/detail/seen_sizes.py>
           ,
#include <fxbench/python/detail/recorder.py>
       }) {
    source.include(embedded_source(file));
  }
  return source;
}

}  // namespace fxbench::detail
