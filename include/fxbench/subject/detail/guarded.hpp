// Runs a part of a target's check that may make up values, where the file guard can see it.
#pragma once

#include <ATen/ThreadLocalState.h>

#include <functional>
#include <future>

#include <fxbench/core/detail/file_guard.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/python/interpreter.hpp>

namespace fxbench::detail {

FXBENCH_LAZY void run_guarded(const std::function<void()>& work) {
  FileGuard& guard = FileGuard::of_this_process();
  if (guard.is_in_worker()) {
    work();
    return;
  }
  const at::ThreadLocalState state;
  const python::Unlocked unlocked;
  std::async(std::launch::async, [&] {
    // Python keeps a thread's own variables only while the thread has a lock open.
    const python::Lock known;
    const python::Unlocked released;
    const at::ThreadLocalStateGuard as_caller(state);
    guard.watch_this_thread(work);
  }).get();
}

}  // namespace fxbench::detail
