# The library, called from C++.

set(definitions "FXBENCH_TESTS_DIR=\"${PROJECT_SOURCE_DIR}/tests\"")

fxbench_executable(graph_test graph_test.cpp)
fxbench_use_once(graph_test files)
target_compile_definitions(graph_test PRIVATE ${definitions})
fxbench_add_doctest(graph_test)

fxbench_executable(library_test library_test.cpp)
fxbench_use_once(library_test engine)
target_compile_definitions(library_test PRIVATE ${definitions})
fxbench_add_doctest(library_test ENVIRONMENT OMP_NUM_THREADS=1)

# Apart, because it tests which CHECK macro is left after its includes.
fxbench_executable(checks_test checks_test.cpp)
fxbench_use_once(checks_test engine)
fxbench_add_doctest(checks_test ENVIRONMENT OMP_NUM_THREADS=1)

# Apart, because Python must not have started before it.
fxbench_executable(engine_test engine_test.cpp)
fxbench_use_once(engine_test engine)
fxbench_add_doctest(engine_test)
