# Finds what fxbench's targets link, as the imported targets fxbench::detail_*.
#
# The source tree and the installed package both run this, so an installation holds no path of the
# machine that made it. Each function leaves a sentence in `problem` when it fails.

include("${CMAKE_CURRENT_LIST_DIR}/fxbenchPython.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/fxbenchTorch.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/fxbenchCuda.cmake")

# Defines fxbench::detail_<name>, or redefines it when find_package runs again with more components.
function(_fxbench_import name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "INCLUDES;DEFINITIONS;LIBRARIES;OPTIONS;RPATH")
  list(REMOVE_DUPLICATES arg_INCLUDES)
  list(REMOVE_DUPLICATES arg_RPATH)
  list(REMOVE_ITEM arg_RPATH ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES} "")
  if(FXBENCH_BUILD_WHEEL)
    set(arg_RPATH "") # The package imports torch first, which loads them all.
  endif()
  # As a link option the path outlives `cmake --install`, which strips the one that CMake adds.
  foreach(folder IN LISTS arg_RPATH)
    list(APPEND arg_OPTIONS "LINKER:-rpath,${folder}")
  endforeach()
  if(NOT TARGET fxbench::detail_${name})
    add_library(fxbench::detail_${name} INTERFACE IMPORTED)
  endif()
  set_target_properties(
    fxbench::detail_${name}
    PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${arg_INCLUDES}"
               INTERFACE_COMPILE_DEFINITIONS "${arg_DEFINITIONS}"
               INTERFACE_LINK_LIBRARIES "${arg_LIBRARIES}"
               INTERFACE_LINK_OPTIONS "${arg_OPTIONS}")
endfunction()

# A header-only library: the enclosing project's copy, else its CMake package, else its bare header.
function(_fxbench_find_headers name package target header debian_package)
  if(NOT TARGET ${target})
    find_package(${package} CONFIG QUIET)
  endif()
  if(TARGET ${target})
    _fxbench_import(${name} LIBRARIES ${target})
    return()
  endif()
  string(TOUPPER "FXBENCH_${name}_INCLUDE_DIR" folder)
  find_path(${folder} ${header})
  if(${folder})
    _fxbench_import(${name} INCLUDES "${${folder}}")
  else()
    string(APPEND problem "fxbench needs <${header}>: install ${debian_package}, or set ${folder}.\n")
    set(problem "${problem}" PARENT_SCOPE)
  endif()
endfunction()

# Sets <result> to what is missing for the COMPONENTS, or to nothing.
function(_fxbench_find_dependencies result)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "LAST_PYTHON" "COMPONENTS")
  set(problem "")

  find_package(Threads REQUIRED)
  _fxbench_import(threads LIBRARIES Threads::Threads ${CMAKE_DL_LIBS})
  _fxbench_find_headers(json nlohmann_json nlohmann_json::nlohmann_json nlohmann/json.hpp
                        nlohmann-json3-dev)
  if("trace" IN_LIST arg_COMPONENTS OR "fxbench" IN_LIST arg_COMPONENTS)
    _fxbench_find_headers(cli11 CLI11 CLI11::CLI11 CLI/CLI.hpp libcli11-dev)
  endif()
  find_package(ZLIB QUIET)
  if(ZLIB_FOUND)
    _fxbench_import(zlib LIBRARIES ZLIB::ZLIB)
  else()
    string(APPEND problem "fxbench needs zlib: install zlib1g-dev, or set ZLIB_ROOT.\n")
  endif()
  _fxbench_find_headers(boost Boost Boost::headers boost/nowide/utf/utf.hpp libboost-dev)

  if("fxbench" IN_LIST arg_COMPONENTS)
    _fxbench_probe_torch("${arg_LAST_PYTHON}")
    if(torch_root)
      _fxbench_find_cuda()
      _fxbench_import_torch()
    endif()
  elseif("core" IN_LIST arg_COMPONENTS AND NOT TARGET fxbench::detail_torch)
    _fxbench_find_cuda()
  endif()
  set(${result} "${problem}" PARENT_SCOPE)
endfunction()
