# Finds LibTorch and the Python to embed by asking that Python. find_package(Torch) demands nvcc.

# Sets torch_<fact> for each fact that probe_torch.py prints. A named Python is the only candidate.
function(_fxbench_probe_torch last_python)
  if(Python_EXECUTABLE)
    set(candidates "${Python_EXECUTABLE}")
  elseif(Python3_EXECUTABLE)
    set(candidates "${Python3_EXECUTABLE}")
  elseif(NOT "$ENV{PYTHON}" STREQUAL "")
    set(candidates "$ENV{PYTHON}")
  elseif(FXBENCH_PYTHON AND EXISTS "${FXBENCH_PYTHON}")
    set(candidates "${FXBENCH_PYTHON}")
  else()
    set(candidates python3 ${last_python})
  endif()

  set(causes "")
  foreach(python IN LISTS candidates)
    execute_process(
      COMMAND "${python}" "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/probe_torch.py"
      RESULT_VARIABLE status
      OUTPUT_VARIABLE output
      ERROR_VARIABLE errors
      OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_STRIP_TRAILING_WHITESPACE)
    if(status EQUAL 0)
      break()
    endif()
    string(REGEX REPLACE ".*\n" "" cause "${status}\n${errors}")
    if(cause STREQUAL "")
      set(cause "${status}")
    endif()
    string(APPEND causes "  ${python}: ${cause}\n")
  endforeach()
  if(NOT status EQUAL 0)
    string(APPEND problem "fxbench::fxbench needs a Python with torch 2.11 or newer.\n${causes}"
           "Name one with -DPython_EXECUTABLE=PATH. fxbench::core and fxbench::trace need none: "
           "use -DFXBENCH_WITH_TORCH=OFF, or find_package(fxbench COMPONENTS core trace).\n")
    set(problem "${problem}" PARENT_SCOPE)
    return()
  endif()

  string(REGEX REPLACE ".*\n" "" facts "${output}")
  string(JSON version GET "${facts}" version)
  if(version VERSION_LESS 2.11)
    set(problem "${problem}fxbench needs torch 2.11 or newer, and ${python} has ${version}.\n"
        PARENT_SCOPE)
    return()
  endif()
  foreach(fact python version root cxx11_abi pybind11_include cuda_version cudart cudart_include
               cupti cupti_include crt_include static_python)
    string(JSON value GET "${facts}" ${fact})
    set(torch_${fact} "${value}" PARENT_SCOPE)
  endforeach()
endfunction()

# Defines fxbench::detail_torch from the torch_<fact> variables.
function(_fxbench_import_torch)
  set(Python_EXECUTABLE "${torch_python}")
  set(lib "${torch_root}/lib")
  set(definitions "_GLIBCXX_USE_CXX11_ABI=${torch_cxx11_abi}")
  set(libraries "${lib}/libtorch_cpu.so" "${lib}/libc10.so")
  if(FXBENCH_BUILD_WHEEL) # It joins whichever Python imports it.
    set(part Development.Module)
    set(files "Python.h")
    list(APPEND libraries Python::Module)
  else()
    set(part Development.Embed)
    set(files "Python.h and libpython")
    list(APPEND definitions "FXBENCH_PYTHON_EXECUTABLE=\"${torch_python}\"")
  endif()
  find_package(Python QUIET COMPONENTS Interpreter ${part})
  if(NOT Python_${part}_FOUND)
    set(problem "${problem}fxbench needs ${files} for ${torch_python}: install python3-dev.\n"
        PARENT_SCOPE)
    return()
  endif()

  if(NOT FXBENCH_BUILD_WHEEL)
    _fxbench_embed_python(${torch_static_python})
  endif()

  if(FXBENCH_HAS_CUDA AND torch_cuda_version AND EXISTS "${lib}/libtorch_cuda.so")
    list(APPEND definitions FXBENCH_TORCH_HAS_CUDA=1)
    # The CUDA backend registers itself when it is loaded, so keep it though no symbol is used.
    list(PREPEND libraries -Wl,--push-state,--no-as-needed "${lib}/libtorch_cuda.so"
         "${lib}/libc10_cuda.so" -Wl,--pop-state)
  endif()

  # RPATH, not RUNPATH: conda's torch finds MKL through the executable's.
  set(options LINKER:--disable-new-dtags)
  if(Python_LIBRARIES MATCHES "\\.a(;|$)")
    list(APPEND options LINKER:--export-dynamic) # Extension modules look in the executable.
  endif()
  _fxbench_import(
    torch
    INCLUDES "${torch_root}/include" "${torch_root}/include/torch/csrc/api/include"
             ${torch_pybind11_include} ${Python_INCLUDE_DIRS}
    DEFINITIONS ${definitions}
    LIBRARIES ${libraries}
    OPTIONS ${options}
    RPATH "${lib}" ${Python_LIBRARY_DIRS})
  set(FXBENCH_PYTHON "${torch_python}" CACHE INTERNAL "The Python that fxbench::fxbench embeds")
  set(FXBENCH_TORCH_VERSION "${torch_version}" CACHE INTERNAL "That of the torch that it links")
  if(NOT fxbench_FIND_QUIETLY)
    message(STATUS "fxbench: torch ${torch_version} from ${torch_python}")
  endif()
endfunction()
