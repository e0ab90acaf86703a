# fxbench._engine, the compiled part of the Python package. It uses the pybind11 that torch brings.

if(NOT FXBENCH_BUILD_WHEEL)
  # Never built: this gives clang-tidy the options for its source.
  add_library(fxbench_engine OBJECT EXCLUDE_FROM_ALL engine.cpp)
  target_link_libraries(fxbench_engine PRIVATE fxbench::fxbench)
  return()
endif()

add_library(fxbench_engine MODULE engine.cpp)
target_link_libraries(fxbench_engine PRIVATE fxbench::fxbench)
set_target_properties(
  fxbench_engine
  PROPERTIES PREFIX ""
             OUTPUT_NAME _engine
             CXX_VISIBILITY_PRESET hidden
             INSTALL_RPATH "$ORIGIN/../torch/lib")
if(FXBENCH_OPTIMIZE)
  target_compile_options(fxbench_engine PRIVATE -O2)
endif()

# Assertions hold the names of their files, and a wheel must hold no path of this machine.
set(folders "$<FILTER:$<TARGET_PROPERTY:fxbench_engine,INCLUDE_DIRECTORIES>,EXCLUDE,^$>")
target_compile_options(
  fxbench_engine PRIVATE "-ffile-prefix-map=${PROJECT_SOURCE_DIR}=."
                         "-ffile-prefix-map=$<JOIN:${folders},=.$<SEMICOLON>-ffile-prefix-map=>=.")

file(CONFIGURE OUTPUT torch_version.txt CONTENT "${FXBENCH_TORCH_VERSION}")
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/torch_version.txt" DESTINATION .)
install(TARGETS fxbench_engine DESTINATION .)
