# `cmake --install`, the package that find_package reads, and the CPack archive.

include(CMakePackageConfigHelpers)

# Under share/, because nothing in the package depends on the architecture.
set(package_dir "${CMAKE_INSTALL_DATADIR}/cmake/fxbench")

install(DIRECTORY include/fxbench TYPE INCLUDE PATTERN __pycache__ EXCLUDE)
foreach(component IN LISTS fxbench_components)
  install(TARGETS fxbench_${component} EXPORT fxbench_${component})
  install(EXPORT fxbench_${component} NAMESPACE fxbench:: DESTINATION "${package_dir}")
endforeach()

write_basic_package_version_file(fxbenchConfigVersion.cmake COMPATIBILITY SameMajorVersion
                                 ARCH_INDEPENDENT)
install(FILES "${PROJECT_BINARY_DIR}/fxbenchConfigVersion.cmake" cmake/fxbenchConfig.cmake
              cmake/fxbenchDependencies.cmake cmake/fxbenchCuda.cmake cmake/fxbenchTorch.cmake
              cmake/fxbenchPython.cmake cmake/probe_torch.py cmake/python_symbols.txt
        DESTINATION "${package_dir}")

set(program_dir "${CMAKE_INSTALL_BINDIR}")
if(FXBENCH_BUILD_WHEEL)
  set(program_dir "${SKBUILD_SCRIPTS_DIR}")
endif()
foreach(program fxbench_program fxbench-trace)
  if(TARGET ${program})
    install(TARGETS ${program} DESTINATION "${program_dir}")
  endif()
endforeach()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_SOURCE_GENERATOR TGZ)
  set(CPACK_SOURCE_IGNORE_FILES "/\\.(git|venv|cache|[a-z]+_cache)/" "/__pycache__/"
                                "^${PROJECT_SOURCE_DIR}/(build|fxbench-report)[^/]*/")
  set(CPACK_VERBATIM_VARIABLES ON)
  include(CPack)
endif()
