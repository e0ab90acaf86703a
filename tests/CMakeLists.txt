# Registers doctest executables and pytest files with CTest. GPU cases become tests of their own.

set(problem "")
_fxbench_find_headers(doctest doctest doctest::doctest doctest/doctest.h doctest-dev)
if(problem)
  message(FATAL_ERROR "${problem}Or leave out the tests with -DFXBENCH_BUILD_TESTS=OFF.")
endif()

if(FXBENCH_WITH_TORCH)
  set(FXBENCH_TEST_PYTHON "${FXBENCH_PYTHON}")
else()
  find_package(Python REQUIRED COMPONENTS Interpreter)
  set(FXBENCH_TEST_PYTHON "${Python_EXECUTABLE}")
endif()

add_library(fxbench_doctest_main OBJECT doctest_main.cpp)
target_compile_features(fxbench_doctest_main PUBLIC cxx_std_20)
target_link_libraries(fxbench_doctest_main PUBLIC fxbench::detail_doctest ${CMAKE_DL_LIBS})
# This form of the assertion macros compiles much sooner.
target_compile_definitions(fxbench_doctest_main PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)

# Adds <name>, and <name>.gpu if one of the SOURCES matches GPU_PATTERN. The sources are read when
# CTest starts, so that a first GPU case needs no new configure run.
function(_fxbench_add_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "GPU_PATTERN;FIXTURE"
                        "COMMAND;CPU_ARGUMENTS;GPU_ARGUMENTS;SOURCES;ENVIRONMENT")
  set(command env "FXBENCH=${PROJECT_BINARY_DIR}/bin/fxbench"
              "FXBENCH_TRACE=${PROJECT_BINARY_DIR}/bin/fxbench-trace" ${fxbench_test_environment}
              ${arg_ENVIRONMENT} ${arg_COMMAND})
  add_test(NAME ${name} COMMAND ${command} ${arg_CPU_ARGUMENTS})
  set(properties "SKIP_RETURN_CODE;77")
  if(arg_FIXTURE)
    list(APPEND properties FIXTURES_REQUIRED ${arg_FIXTURE})
  endif()
  set_tests_properties(${name} PROPERTIES ${properties})
  list(JOIN properties " " properties)

  set(script "${CMAKE_CURRENT_BINARY_DIR}/${name}.gpu.cmake")
  list(JOIN arg_SOURCES "]=] [=[" sources)
  list(APPEND command ${arg_GPU_ARGUMENTS})
  list(JOIN command "]=] [=[" command)
  file(GENERATE OUTPUT "${script}" CONTENT "
foreach(source [=[${sources}]=])
  file(STRINGS \"\${source}\" found REGEX [=[${arg_GPU_PATTERN}]=])
  if(found)
    add_test(${name}.gpu [=[${command}]=])
    set_tests_properties(${name}.gpu PROPERTIES LABELS gpu RESOURCE_LOCK gpu ${properties})
    break()
  endif()
endforeach()
")
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES "${script}")
endfunction()

# Registers the cases of <target> that the option <filter> picks.
function(_fxbench_add_doctest name target filter)
  _fxbench_add_tests(
    ${name}
    COMMAND "$<TARGET_FILE:${target}>" ${filter}
    CPU_ARGUMENTS --test-suite-exclude=gpu
    GPU_ARGUMENTS --test-suite=gpu
    GPU_PATTERN "\"gpu\"" ${ARGN})
endfunction()

# fxbench_add_doctest(<target>)
#
# Links doctest's main into an executable and registers it. The suite "gpu" is <target>.gpu.
function(fxbench_add_doctest target)
  target_link_libraries(${target} PRIVATE fxbench_doctest_main)
  get_target_property(sources ${target} SOURCES)
  list(TRANSFORM sources PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/")
  _fxbench_add_doctest(${target} ${target} "" SOURCES ${sources})
endfunction()

# fxbench_add_pytest(<file> [NAME <name>] [FIXTURE <name>] [ENVIRONMENT <name>=<value>...])
#
# tests/trace/test_cli.py is named trace.test_cli. Its tests marked `gpu` are trace.test_cli.gpu.
# So are the GPU cases of tests that take the fixture `device`.
function(fxbench_add_pytest file)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "NAME;FIXTURE" "ENVIRONMENT")
  cmake_path(ABSOLUTE_PATH file NORMALIZE)
  if(NOT arg_NAME)
    cmake_path(GET file STEM stem)
    cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
    set(arg_NAME ${folder}.${stem})
  endif()
  _fxbench_add_tests(
    ${arg_NAME}
    COMMAND "${FXBENCH_TEST_PYTHON}" "${PROJECT_SOURCE_DIR}/cmake/run_pytest.py" "${file}"
    CPU_ARGUMENTS -m "not gpu"
    GPU_ARGUMENTS -m gpu
    GPU_PATTERN "mark\\.gpu|^def (test_.*[( ]|where\\()device[,)]"
    FIXTURE "${arg_FIXTURE}"
    SOURCES "${file}"
    ENVIRONMENT ${arg_ENVIRONMENT})
endfunction()

# For the tests that run the compiler themselves.
foreach(component IN LISTS fxbench_components)
  fxbench_write_compile_command(${component} "${CMAKE_CURRENT_BINARY_DIR}/compile-${component}.txt"
                                fxbench::detail_doctest)
endforeach()
set(compile_commands "FXBENCH_COMPILE_COMMANDS=${CMAKE_CURRENT_BINARY_DIR}")

set(folders headers report run trace timer core compile_fail consumer docs)
if(FXBENCH_WITH_TORCH)
  list(INSERT folders 1 library) # Its unit takes longest, and the build starts them in this order.
  list(APPEND folders program bindings)
endif()
foreach(folder IN LISTS folders)
  add_subdirectory(${folder})
endforeach()
