#include "engine.hpp"

FXBENCH_ENGINE()
