# Each header compiles alone, and two units that include everything link.

fxbench_add_pytest(test_alone.py ENVIRONMENT ${compile_commands})
fxbench_add_pytest(test_layers.py)
set_tests_properties(headers.test_alone PROPERTIES COST 120) # Long, so start it early.

if(NOT FXBENCH_WITH_TORCH)
  return()
endif()

set(everything "${CMAKE_CURRENT_BINARY_DIR}/everything.cpp")
add_custom_target(
  fxbench_list_headers
  COMMAND "${CMAKE_COMMAND}" "-DINCLUDE=${PROJECT_SOURCE_DIR}/include" "-DOUTPUT=${everything}" -P
          "${CMAKE_CURRENT_SOURCE_DIR}/list_headers.cmake"
  BYPRODUCTS "${everything}"
  COMMENT "Listing the headers"
  VERBATIM)

function(add_header_unit name source)
  add_library(${name} OBJECT "${source}")
  add_dependencies(${name} fxbench_list_headers)
  target_link_libraries(${name} PUBLIC fxbench::fxbench fxbench::trace fxbench::detail_doctest)
endfunction()

add_header_unit(headers_everything "${everything}")
if(FXBENCH_HAS_CUDA AND FXBENCH_BUILD_EXAMPLES)
  file(CONFIGURE OUTPUT without_cuda.cpp CONTENT [[
#undef FXBENCH_HAS_CUDA
#undef FXBENCH_TORCH_HAS_CUDA
#include "everything.cpp"
]])
  add_header_unit(headers_without_cuda "${CMAKE_CURRENT_BINARY_DIR}/without_cuda.cpp")
endif()

# The second unit is a copy of the first one's object, which is what compiling it again would give.
add_custom_command(
  OUTPUT second_unit.o
  COMMAND "${CMAKE_COMMAND}" -E copy "$<TARGET_OBJECTS:headers_everything>" second_unit.o
  DEPENDS headers_everything "$<TARGET_OBJECTS:headers_everything>"
  VERBATIM)
add_executable(headers_link "${CMAKE_CURRENT_BINARY_DIR}/second_unit.o")
target_link_libraries(headers_link PRIVATE headers_everything fxbench_doctest_main)

# The link is the test. Starting the result shows that it needs no driver and no LD_LIBRARY_PATH.
add_test(NAME headers.link COMMAND env -u LD_LIBRARY_PATH "$<TARGET_FILE:headers_link>" --version)
set_tests_properties(headers.link PROPERTIES PASS_REGULAR_EXPRESSION "doctest version")
