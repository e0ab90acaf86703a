# The library, called from C++.

set(definitions "FXBENCH_TESTS_DIR=\"${PROJECT_SOURCE_DIR}/tests\"")

add_library(library_cases OBJECT library_test.cpp)
add_dependencies(library_cases fxbench_list_headers)
target_include_directories(library_cases PRIVATE "${PROJECT_BINARY_DIR}/tests/headers")
target_compile_definitions(library_cases PRIVATE ${definitions})
target_link_libraries(library_cases PUBLIC fxbench::fxbench fxbench::trace fxbench_doctest_main)
add_executable(library_test)
target_link_libraries(library_test PRIVATE library_cases fxbench_doctest_main)
foreach(topic autograd checks function graph target timer)
  _fxbench_add_doctest(
    library.${topic} library_test --source-file=*/${topic}_cases.hpp
    SOURCES "${CMAKE_CURRENT_SOURCE_DIR}/${topic}_cases.hpp"
    ENVIRONMENT OMP_NUM_THREADS=1)
endforeach()

# The second unit is a copy of the first one's object, which is what compiling it again would give.
add_custom_command(
  OUTPUT second_unit.o
  COMMAND "${CMAKE_COMMAND}" -E copy "$<TARGET_OBJECTS:library_cases>" second_unit.o
  DEPENDS library_cases "$<TARGET_OBJECTS:library_cases>"
  VERBATIM)
add_executable(headers_link "${CMAKE_CURRENT_BINARY_DIR}/second_unit.o")
target_link_libraries(headers_link PRIVATE library_cases fxbench_doctest_main)

# The link is the test. Starting the result shows that it needs no driver and no LD_LIBRARY_PATH.
add_test(NAME headers.link COMMAND env -u LD_LIBRARY_PATH "$<TARGET_FILE:headers_link>" --version)
set_tests_properties(headers.link PROPERTIES PASS_REGULAR_EXPRESSION "doctest version")

fxbench_executable(graph_test graph_test.cpp)
target_link_libraries(graph_test PRIVATE fxbench::core)
target_compile_definitions(graph_test PRIVATE ${definitions})
fxbench_add_doctest(graph_test)
