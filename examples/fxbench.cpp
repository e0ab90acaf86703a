// The fxbench program. own_program.cpp shows how to make one with other specs and timers.
#include <fxbench/cli.hpp>

int main(int argc, char** argv) { return fxbench::detail::built_in_main(argc, argv); }
