# Finds the CUDA runtime and CUPTI, if there are any. The driver, libcuda, is never linked.

# Sets toolkit_<fact> to the installed CUDA Toolkit's counterpart of each torch_<fact>.
macro(_fxbench_find_toolkit)
  find_package(CUDAToolkit QUIET)
  if(CUDAToolkit_FOUND)
    set(extras "${CUDAToolkit_BIN_DIR}/../extras/CUPTI")
    find_library(toolkit_cupti cupti NO_CACHE HINTS "${CUDAToolkit_LIBRARY_DIR}" "${extras}/lib64")
    find_path(toolkit_cupti_include cupti.h NO_CACHE
              HINTS ${CUDAToolkit_INCLUDE_DIRS} "${extras}/include")
    set(toolkit_cudart "${CUDA_cudart_LIBRARY}")
    set(toolkit_cudart_include ${CUDAToolkit_INCLUDE_DIRS})
  endif()
endmacro()

# Defines fxbench::detail_cuda, which is empty without CUDA, and sets FXBENCH_HAS_CUDA.
#
# A process must hold one CUPTI and one runtime, so torch's copies come first, with the headers that
# lie beside them: the layout of CUPTI's records changes between minor versions. The toolkit fills
# the gaps, unless its major version differs from torch's.
function(_fxbench_find_cuda)
  set(missing "")
  if(DEFINED FXBENCH_WITH_CUDA AND NOT FXBENCH_WITH_CUDA)
    set(missing "FXBENCH_WITH_CUDA is off")
  elseif(FXBENCH_BUILD_WHEEL AND NOT torch_cuda_version)
    set(missing "a wheel takes CUDA from torch, and this one has none")
  else()
    _fxbench_find_toolkit()
    string(REGEX MATCH "^[0-9]+" major "${torch_cuda_version}")
    set(toolkit_fits FALSE)
    if(CUDAToolkit_FOUND AND (NOT major OR major EQUAL CUDAToolkit_VERSION_MAJOR))
      set(toolkit_fits TRUE)
    endif()
    foreach(fact cupti_include cupti cudart_include cudart)
      if(torch_${fact})
        set(${fact} "${torch_${fact}}")
      elseif(toolkit_fits AND toolkit_${fact})
        set(${fact} "${toolkit_${fact}}")
      elseif(major)
        set(missing "torch brings no ${fact}, and there is no CUDA ${major} toolkit with it")
      else()
        set(missing "there is no CUDA toolkit with ${fact}")
      endif()
    endforeach()
    # crt/ holds only macros, so any version's will do.
    if(toolkit_fits OR (CUDAToolkit_FOUND AND NOT torch_crt_include))
      set(crt_include ${CUDAToolkit_INCLUDE_DIRS})
    elseif(torch_crt_include)
      set(crt_include "${torch_crt_include}")
    elseif(NOT missing)
      set(missing "crt/host_defines.h is not found; it comes with the CUDA toolkit and with Triton")
    endif()
  endif()

  if(missing)
    _fxbench_import(cuda)
    set(FXBENCH_HAS_CUDA FALSE CACHE INTERNAL "Whether fxbench::core has CUDA")
    set(summary "no CUDA (${missing})")
  else()
    cmake_path(GET cudart PARENT_PATH cudart_folder)
    cmake_path(GET cupti PARENT_PATH cupti_folder)
    _fxbench_import(
      cuda
      INCLUDES ${cupti_include} ${cudart_include} ${crt_include}
      DEFINITIONS FXBENCH_HAS_CUDA=1
      LIBRARIES "${cupti}" "${cudart}"
      RPATH "${cupti_folder}" "${cudart_folder}")
    set(FXBENCH_HAS_CUDA TRUE CACHE INTERNAL "Whether fxbench::core has CUDA")
    set(summary "CUDA with ${cupti}")
  endif()
  if(NOT fxbench_FIND_QUIETLY)
    message(STATUS "fxbench: ${summary}")
  endif()
endfunction()
