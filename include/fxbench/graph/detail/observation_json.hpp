// The JSON form of an Observation.
#pragma once

#include <fxbench/graph/format.hpp>
#include <fxbench/graph/slice.hpp>

FXBENCH_DETAIL_FIELDS(fxbench::Write, node, storage);
FXBENCH_DETAIL_FIELDS(fxbench::Observation, storages, values, writes, values_file, imports);
