# Links the interpreter as the user's `python` has it. Debian's and Ubuntu's has it linked in, and
# their shared library is up to 15% slower, which would show in every time that the host limits.

include(CheckSourceCompiles)

# Debian's archive for Python 3.12 and later lacks the code behind its module _sha2. In this copy
# that module cannot be imported, so Python uses OpenSSL's hashes.
function(_fxbench_without_sha2 result archive)
  set(folder "${CMAKE_BINARY_DIR}/fxbench-python")
  file(WRITE "${folder}/sha2module.cpp" [[
#include <Python.h>
PyMODINIT_FUNC PyInit__sha2() { return PyErr_Format(PyExc_ImportError, "_sha2 is not linked in"); }
]])
  file(COPY_FILE "${archive}" "${folder}/python.a")
  list(TRANSFORM Python_INCLUDE_DIRS PREPEND -I)
  execute_process(COMMAND "${CMAKE_CXX_COMPILER}" ${Python_INCLUDE_DIRS} -c sha2module.cpp
                  WORKING_DIRECTORY "${folder}")
  execute_process(COMMAND "${CMAKE_AR}" rs python.a sha2module.o WORKING_DIRECTORY "${folder}")
  set(${result} "${folder}/python.a" PARENT_SCOPE)
endfunction()

# _fxbench_embed_python([<archive> <flag>...])
#
# Adds what embeds Python to `libraries`. Only an executable can take the archive.
function(_fxbench_embed_python)
  set(libraries ${libraries} Python::Python PARENT_SCOPE)
  if(NOT ARGN)
    return()
  endif()
  list(POP_FRONT ARGN archive)
  if(ARGN MATCHES "libHacl_Hash_SHA2")
    _fxbench_without_sha2(archive "${archive}")
  endif()
  list(FILTER ARGN INCLUDE REGEX "^-[lL]")
  set(CMAKE_REQUIRED_LIBRARIES -Wl,--whole-archive "${archive}" -Wl,--no-whole-archive ${ARGN})
  # Extension modules look for Python's names in the executable.
  set(CMAKE_REQUIRED_LINK_OPTIONS
      -no-pie "-Wl,--dynamic-list=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/python_symbols.txt")
  set(CMAKE_REQUIRED_QUIET ON)
  string(MD5 key "${CMAKE_REQUIRED_LIBRARIES}")
  check_source_compiles(CXX "int main() {}" _fxbench_links_${key})
  if(_fxbench_links_${key})
    set(is_program "$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>")
    set(libraries ${libraries} "$<IF:${is_program},fxbench::detail_python,Python::Python>"
        PARENT_SCOPE)
    _fxbench_import(python LIBRARIES ${CMAKE_REQUIRED_LIBRARIES}
                    OPTIONS ${CMAKE_REQUIRED_LINK_OPTIONS})
  endif()
endfunction()
