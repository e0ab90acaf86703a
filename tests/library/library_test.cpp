// All cases that need LibTorch are one unit, so that the engine is compiled once for them. Each
// header's cases run in a process of their own.

// First, because it tests which CHECK macro is left after its includes.
#include "checks_cases.hpp"

#include "autograd_cases.hpp"
#include "function_cases.hpp"
#include "graph_cases.hpp"
#include "target_cases.hpp"
#include "timer_cases.hpp"

// Every header of the library, for the test that two such units link.
#include "everything.hpp"
