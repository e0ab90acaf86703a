fxbench_executable(timers_test attribution_test.cpp timers_test.cpp)
target_link_libraries(timers_test PRIVATE fxbench::core)
fxbench_add_doctest(timers_test)
