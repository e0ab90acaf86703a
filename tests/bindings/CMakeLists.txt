# The Python package. test_wheel.py builds it, and installs it in `site` for the other tests.

set(site "${CMAKE_CURRENT_BINARY_DIR}/site")
fxbench_add_pytest(test_wheel.py ENVIRONMENT "FXBENCH_SITE=${site}" "FXBENCH_CMAKE=${CMAKE_COMMAND}"
                                 "CXX=${CMAKE_CXX_COMPILER}")
set_tests_properties(bindings.test_wheel PROPERTIES FIXTURES_SETUP wheel COST 100)

foreach(name test_timing test_report test_live test_session test_copy test_notebook test_unchanged
             test_tune)
  fxbench_add_pytest(${name}.py FIXTURE wheel
                     ENVIRONMENT "PYTHONPATH=${site}:${PROJECT_SOURCE_DIR}/tests/program"
                                 OMP_NUM_THREADS=1)
endforeach()
