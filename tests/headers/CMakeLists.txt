# Each header compiles alone, and keeps to its layer.

fxbench_add_pytest(test_alone.py ENVIRONMENT ${compile_commands})
fxbench_add_pytest(test_layers.py)
set_tests_properties(headers.test_alone PROPERTIES COST 120) # Long, so start it early.

if(NOT FXBENCH_WITH_TORCH)
  return()
endif()

fxbench_add_pytest(test_internals.py)

set(everything "${CMAKE_CURRENT_BINARY_DIR}/everything.hpp")
add_custom_target(
  fxbench_list_headers
  COMMAND "${CMAKE_COMMAND}" "-DINCLUDE=${PROJECT_SOURCE_DIR}/include" "-DOUTPUT=${everything}" -P
          "${CMAKE_CURRENT_SOURCE_DIR}/list_headers.cmake"
  BYPRODUCTS "${everything}"
  COMMENT "Listing the headers"
  VERBATIM)

function(add_header_unit name first_lines)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "${first_lines}#include \"everything.hpp\"\n")
  add_library(headers_${name} OBJECT ${ARGN} "${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp")
  add_dependencies(headers_${name} fxbench_list_headers)
  target_link_libraries(headers_${name} PUBLIC fxbench::fxbench fxbench::trace fxbench::detail_doctest)
endfunction()

# Never built: clang-tidy reads the library through it.
add_header_unit(everything "" EXCLUDE_FROM_ALL)
if(FXBENCH_HAS_CUDA AND FXBENCH_BUILD_EXAMPLES)
  add_header_unit(without_cuda "#undef FXBENCH_HAS_CUDA\n#undef FXBENCH_TORCH_HAS_CUDA\n")
endif()
