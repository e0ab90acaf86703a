# The scheduler, with scripted workers and no LibTorch.

fxbench_executable(scheduler_test scheduler_test.cpp)
fxbench_use_once(scheduler_test files)
fxbench_add_doctest(scheduler_test)
