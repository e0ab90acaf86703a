fxbench_executable(timers_test attribution_test.cpp timers_test.cpp)
target_link_libraries(timers_test PRIVATE fxbench::core)
fxbench_add_doctest(timers_test)

if(FXBENCH_WITH_TORCH)
  fxbench_executable(torch_timers_test torch_timers_test.cpp)
  fxbench_use_once(torch_timers_test engine)
  fxbench_add_doctest(torch_timers_test)
endif()
