// From a catalog and a report's options to a pool of real workers.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <string>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/run/detail/parallel.hpp>
#include <fxbench/run/detail/pool.hpp>
#include <fxbench/run/options.hpp>
#include <fxbench/trial/detail/serve.hpp>

namespace fxbench::detail {

/// The catalog must outlive the pool. No process starts until a worker is used.
FXBENCH_LAZY Pool make_pool(const Catalog& catalog, const std::vector<std::string>& specs,
                            const std::vector<std::string>& timers, const ReportOptions& options) {
  // Going on would have it start itself again without end.
  if (std::getenv(worker_variable) != nullptr)
    throw Error("the worker command does not call serve_worker with the report's specs and timers");
  Pool pool{catalog.choose_specs(specs), catalog.choose_timers(timers)};
  validate(options.measure);
  validate(options.tolerance);
  validate(options.check_tolerance);
  validate_share(options.memory_tolerance.rtol, "the memory rtol");
  if (options.memory_tolerance.atol_bytes < 0) throw InputError("the memory atol is below zero");
  pool.isolated = !options.worker_command.empty() || served_catalogs().contains(catalog.key());
  // Not all, because a compiler starts processes of its own.
  const std::size_t automatic = std::clamp<std::size_t>(usable_cores() * 3 / 4, 1, 12);
  const std::size_t jobs = options.jobs > 0 ? static_cast<std::size_t>(options.jobs) : automatic;
  const bool warm =
      usable_cores() > 1 && std::any_of(pool.specs.begin(), pool.specs.end(),
                                        [](const AnySpec& spec) { return spec.caches_on_disk; });
  pool.options = {pool.isolated ? connect_to_processes(options.worker_command, catalog.key(),
                                                       options.stop, warm)
                                : connect_in_process(catalog, options.stop),
                  {specs, timers, options.measure, options.tolerance, options.check_tolerance,
                   types_of(pool.specs, pool.timers)},
                  options.timeout};
  pool.workers.assign(pool.isolated ? jobs : 1, Worker(pool.options));
  return pool;
}

}  // namespace fxbench::detail
