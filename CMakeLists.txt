cmake_minimum_required(VERSION 3.22...4.0)
project(
  fxbench
  VERSION 0.1.0
  DESCRIPTION "Finds the part of a PyTorch model that is slow or wrong under a compiler"
  LANGUAGES CXX)

option(FXBENCH_WITH_TORCH "Provide fxbench::fxbench, which needs a Python with torch" ON)
option(FXBENCH_WITH_CUDA "Use CUDA and CUPTI if they are found" ON)
option(FXBENCH_BUILD_PROGRAMS "Build fxbench and fxbench-trace" ${PROJECT_IS_TOP_LEVEL})
option(FXBENCH_OPTIMIZE "Optimise the two programs, which then take minutes longer to compile" ON)
option(FXBENCH_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(FXBENCH_BUILD_EXAMPLES "Also build and test the examples that use LibTorch" OFF)
option(FXBENCH_BUILD_BENCH "Build the benchmarks in bench/" OFF)
option(FXBENCH_BUILD_WHEEL "Build the Python package's module; pyproject.toml sets it" OFF)
option(FXBENCH_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})
option(FXBENCH_WERROR "Treat warnings in fxbench's own programs and tests as errors" OFF)

include(GNUInstallDirs)
include(cmake/fxbenchDependencies.cmake)

set(fxbench_components core trace)
if(FXBENCH_WITH_TORCH)
  list(APPEND fxbench_components fxbench)
endif()
_fxbench_find_dependencies(
  fxbench_problem
  COMPONENTS ${fxbench_components}
  LAST_PYTHON "${PROJECT_SOURCE_DIR}/.venv/bin/python")
if(fxbench_problem)
  message(FATAL_ERROR "${fxbench_problem}")
endif()

foreach(component IN LISTS fxbench_components)
  add_library(fxbench_${component} INTERFACE)
  add_library(fxbench::${component} ALIAS fxbench_${component})
  set_target_properties(fxbench_${component} PROPERTIES EXPORT_NAME ${component})
  target_compile_features(fxbench_${component} INTERFACE cxx_std_20)
  target_include_directories(
    fxbench_${component} INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
                                   "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
endforeach()
target_link_libraries(fxbench_core INTERFACE fxbench::detail_threads fxbench::detail_boost
                                             fxbench::detail_json fxbench::detail_zlib
                                             fxbench::detail_cuda)
target_link_libraries(fxbench_trace INTERFACE fxbench::detail_threads fxbench::detail_zlib
                                              fxbench::detail_boost fxbench::detail_json
                                              fxbench::detail_cli11)
if(FXBENCH_WITH_TORCH)
  target_link_libraries(fxbench_fxbench INTERFACE fxbench::detail_torch fxbench::core
                                                  fxbench::detail_cli11)
endif()

if(FXBENCH_BUILD_TESTS OR FXBENCH_BUILD_EXAMPLES)
  enable_testing()
endif()
if(FXBENCH_BUILD_PROGRAMS OR FXBENCH_BUILD_TESTS OR FXBENCH_BUILD_EXAMPLES OR FXBENCH_BUILD_BENCH)
  include(cmake/Executables.cmake)
  add_subdirectory(examples)
endif()
if(FXBENCH_WITH_TORCH AND (FXBENCH_BUILD_WHEEL OR FXBENCH_BUILD_TESTS))
  add_subdirectory(bindings)
endif()
if(FXBENCH_INSTALL)
  include(cmake/Install.cmake)
endif()
if(FXBENCH_BUILD_TESTS)
  add_subdirectory(tests)
endif()
if(FXBENCH_BUILD_BENCH)
  add_subdirectory(bench)
endif()
