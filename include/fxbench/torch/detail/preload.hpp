// Imports what every worker needs, once, so that forks start with it.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <fxbench/core/detail/mappings.hpp>
#include <fxbench/python/interpreter.hpp>
#include <fxbench/torch/detail/modules.hpp>

namespace fxbench::detail {

inline const python::Namespace& preload_scope() {
  static const auto* scope = new python::Namespace(torch_modules().source("preload"));
  return *scope;
}

/// A context manager, for whatever a worker does.
inline python::Object at_work() { return preload_scope().call("at_work"); }

inline void import_compilers() { preload_scope().call("import_compilers"); }

/// Leaves CUDA untouched where it can, since no fork of a process that has used CUDA can use it.
inline void preload_for_forks() { preload_scope().exec("for_forks(import_for_sides)"); }

/// The same for what Inductor otherwise does in each process's first compilation.
inline void warm_up_for_forks() { preload_scope().exec("for_forks(warm_up_inductor)"); }

/// A fork inherits no mapped pages of libraries. Some kernels then stay slow for good, as float64
/// `log1p` does by a factor of 15 or more, so this maps them. It does nothing before Linux 5.14.
inline void map_cpu_kernels() {
  constexpr int populate_read = 22;  // Older headers lack MADV_POPULATE_READ.
  for (const MappedFile& one : mapped_files("self")) {
    if (!one.path.ends_with("/libtorch_cpu.so")) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    ::madvise(reinterpret_cast<void*>(one.start), one.end - one.start, populate_read);
  }
}

/// fork(), with the interpreter's own precautions if it has started.
inline pid_t fork_with_python() {
  if (Py_IsInitialized() == 0) return ::fork();
  const python::Lock lock;
  PyOS_BeforeFork();
  const pid_t child = ::fork();
  const int cause = errno;
  child == 0 ? PyOS_AfterFork_Child() : PyOS_AfterFork_Parent();
  if (child == 0) map_cpu_kernels();
  errno = cause;
  return child;
}

}  // namespace fxbench::detail
