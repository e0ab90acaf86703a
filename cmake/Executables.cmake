# How fxbench's own programs, tests and benchmarks are compiled. None of this reaches a consumer.

include(CheckLinkerFlag)

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra>")
if(FXBENCH_WERROR)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Werror>")
endif()

# GCC spends a sixth of its time on collecting garbage that is still in use. This starts it at 3 GB.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set(fxbench_compile_sooner --param=ggc-min-heapsize=1500000)
  add_compile_options(${fxbench_compile_sooner})
endif()

# For every test and example. Inductor would otherwise spend seconds in each process on trying the
# processor's vector instructions. The developer's own cache is left alone.
set(fxbench_test_environment PYTHONDONTWRITEBYTECODE=1 TORCHINDUCTOR_VEC_ISA_OK=1
                             "FXBENCH_CACHE=${PROJECT_BINARY_DIR}/tests/cache")

find_program(FXBENCH_CCACHE ccache)
if(FXBENCH_CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER "${FXBENCH_CCACHE}")
endif()

if(NOT CMAKE_LINKER_TYPE AND NOT CMAKE_EXE_LINKER_FLAGS MATCHES "-fuse-ld")
  foreach(linker lld gold)
    check_linker_flag(CXX -fuse-ld=${linker} FXBENCH_HAS_${linker})
    if(FXBENCH_HAS_${linker})
      if(linker STREQUAL lld)  # gold warns of each of the interpreter's 600 hidden names.
        add_link_options(-fuse-ld=lld)
      endif()
      # Inductor's kernels get either, since the usual one takes a third of their time to compile.
      find_program(FXBENCH_LD_${linker} ld.${linker})
      if(FXBENCH_LD_${linker})
        file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/linker")
        file(CREATE_LINK "${FXBENCH_LD_${linker}}" "${PROJECT_BINARY_DIR}/linker/ld" SYMBOLIC)
        list(APPEND fxbench_test_environment "COMPILER_PATH=${PROJECT_BINARY_DIR}/linker")
      endif()
      break()
    endif()
  endforeach()
endif()

# fxbench_executable(<name> [OPTIMIZE <level>] <source>...)
#
# Unoptimised unless asked, because that compiles soonest. A CMAKE_BUILD_TYPE overrides the level.
function(fxbench_executable name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "OPTIMIZE" "")
  add_executable(${name} ${arg_UNPARSED_ARGUMENTS})
  if(DEFINED arg_OPTIMIZE)
    target_compile_options(${name} PRIVATE "$<$<CONFIG:>:-O${arg_OPTIMIZE}>")
  endif()
endfunction()

# Writes to <file>, one word a line, the command that compiles a user of fxbench::<component>.
# Further arguments name targets whose headers it may include too.
function(fxbench_write_compile_command component file)
  separate_arguments(flags UNIX_COMMAND "${CMAKE_CXX_COMPILER_ARG1} ${CMAKE_CXX_FLAGS}")
  set(words "${CMAKE_CXX_COMPILER}" ${flags} ${fxbench_compile_sooner} -std=c++20 -Wall -Wextra
            "-I${PROJECT_SOURCE_DIR}/include")
  list(JOIN words "\n" words)
  set(folders "$<TARGET_PROPERTY:fxbench_${component},INTERFACE_INCLUDE_DIRECTORIES>")
  foreach(target IN LISTS ARGN)
    string(APPEND folders "$<SEMICOLON>$<TARGET_PROPERTY:${target},INTERFACE_INCLUDE_DIRECTORIES>")
  endforeach()
  set(folders "$<FILTER:${folders},INCLUDE,.>")
  # Naming one of the compiler's own folders again would break its #include_next.
  foreach(folder ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES} "${PROJECT_SOURCE_DIR}/include")
    string(REGEX REPLACE "[^A-Za-z0-9/]" "." folder "${folder}")
    set(folders "$<FILTER:${folders},EXCLUDE,^${folder}$>")
  endforeach()
  set(macros "$<TARGET_PROPERTY:fxbench_${component},INTERFACE_COMPILE_DEFINITIONS>")
  file(GENERATE OUTPUT "${file}" CONTENT "${words}
$<$<BOOL:${folders}>:-isystem$<JOIN:${folders},\n-isystem>>
$<$<BOOL:${macros}>:-D$<JOIN:${macros},\n-D>>
")
endfunction()
