fxbench_executable(fxbench-bench-timers OPTIMIZE 2 main.cpp)
target_link_libraries(fxbench-bench-timers PRIVATE fxbench::fxbench)
target_compile_definitions(
  fxbench-bench-timers PRIVATE FXBENCH_BENCH_SCRIPT="${CMAKE_CURRENT_SOURCE_DIR}/compare_timers.py")
