// Decides how the clocks, ids, processes and devices of several traces fit into one.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include <fxbench/core/error.hpp>
#include <fxbench/trace/detail/devices.hpp>
#include <fxbench/trace/detail/event.hpp>
#include <fxbench/trace/detail/load.hpp>
#include <fxbench/trace/detail/reader.hpp>
#include <fxbench/trace/detail/values.hpp>

namespace fxbench::trace::detail {

/// All get the same offset, so that ids which were equal stay equal.
inline constexpr std::array id_keys{Key::id,          Key::external_id,
                                    Key::correlation, Key::awaited_correlation,
                                    Key::python_id,   Key::python_parent};

/// These two say "none" with 0 and -1.
inline bool names_nothing(const Event& event, Key key, std::int64_t id) {
  return (key == Key::external_id && id == 0 && event.has(Key::correlation)) ||
         (key == Key::awaited_correlation && id < 0);
}

inline bool on_device(Category kind) { return kind == Category::kernel || kind == Category::copy; }

struct Extent {
  std::int64_t low = max_integer;
  std::int64_t high = -max_integer;

  [[nodiscard]] bool empty() const { return low > high; }
  void add(std::int64_t value) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
};

/// One input: what a first pass finds, and then what to change.
struct Part {
  std::filesystem::path path;
  Document document;
  ListedDevices listed;
  std::set<std::int64_t> devices;
  std::set<std::int64_t> busy_devices;  ///< Those of `devices` that ran something.
  std::optional<std::int64_t> rank;
  std::map<std::string, std::set<std::string>> host_threads;  ///< By process.
  Extent ids, times, pids;
  std::int64_t base_time = 0;

  std::int64_t id_offset = 0;
  std::int64_t time_shift = 0;
  std::map<std::int64_t, std::int64_t> new_devices;  ///< Only those that change.
  std::map<std::string, std::int64_t> new_pids;

  explicit Part(std::filesystem::path file) : path(std::move(file)) {
    require_rereadable(path);
    Reader reader(path);
    std::set<std::optional<std::int64_t>> unstated;
    while (const Event* event = reader.next()) survey(*event, unstated);
    document = reader.finish();
    listed = listed_devices(document);
    for (const auto& pid : unstated) busy_devices.insert(implied_device(pid, listed));
    devices = busy_devices;
    for (const auto& [id, device] : listed) devices.insert(id);
    for (const Member& member : members_of(document.member("distributedInfo"))) {
      if (decoded(member.key) == "rank") rank = to_integer(member.value);
    }
    const std::string_view base = document.member("baseTimeNanoseconds");
    if (!base.empty() && base != "null" && !to_integer(base)) {
      throw InputError(path.string() + ": its baseTimeNanoseconds is not a whole number");
    }
    base_time = to_integer(base).value_or(0);
  }

 private:
  void survey(const Event& event, std::set<std::optional<std::int64_t>>& unstated) {
    for (const Key key : id_keys) {
      const auto id = to_integer(event[key]);
      if (id && !names_nothing(event, key, *id)) ids.add(*id);
    }
    const auto pid = to_integer(event[Key::pid]);
    if (pid) pids.add(*pid);
    if (event.phase() != 'X') return;
    const Category kind = category(event[Key::cat]);
    if (on_device(kind)) {
      const auto device = to_integer(event[Key::device]);
      if (device) busy_devices.insert(*device);
      if (!device) unstated.insert(pid);
    } else if (kind != Category::other) {
      host_threads[Threads::plain(event[Key::pid])].insert(Threads::plain(event[Key::tid]));
      if (const auto start = to_nanoseconds(event[Key::ts])) {
        times.add(*start);
        times.add(checked_sum(*start, to_nanoseconds(event[Key::dur]).value_or(0)));
      }
    }
  }
};

struct MergePlan {
  std::vector<Part> parts;
  ListedDevices listed;
  std::int64_t base_time = max_integer;  ///< The earliest, so that no timestamp turns negative.

  explicit MergePlan(const std::vector<std::filesystem::path>& paths) {
    for (const auto& path : paths) parts.emplace_back(path);
    for (const Part& part : parts) base_time = std::min(base_time, part.base_time);
    for (Part& part : parts) part.time_shift = checked_sum(part.base_time, -base_time);
    separate_ids();
    merge_devices();
    separate_processes();
  }

 private:
  void separate_ids() {
    std::int64_t next = -max_integer;
    for (Part& part : parts) {
      if (part.ids.empty()) continue;
      if (part.ids.low < next) part.id_offset = checked_sum(next, -part.ids.low);
      next = std::max<std::int64_t>(checked_sum(part.ids.high, part.id_offset + 1), 1);
    }
  }

  /// The same id and name on the same host are one device, unless two ranks work on it: a launcher
  /// may show each rank its own GPU as number 0. Others that clash get a new id.
  void merge_devices() {
    std::int64_t next = 0;
    for (const Part& part : parts) {
      if (!part.devices.empty()) next = std::max(next, *part.devices.rbegin() + 1);
    }
    using Label = std::tuple<std::int64_t, std::string, std::string>;
    std::map<Label, std::int64_t> first_ranks;
    std::map<std::pair<Label, std::optional<std::int64_t>>, std::int64_t> ids;
    std::set<std::int64_t> taken;
    for (Part& part : parts) {
      const std::string host = decoded(part.document.member("host_name"));
      for (const std::int64_t id : part.devices) {
        const auto entry = part.listed.find(id);
        const bool is_listed = entry != part.listed.end();
        const Label label{id, is_listed ? entry->second.name : "", host};
        const bool is_own = part.rank && part.busy_devices.contains(id) &&
                            first_ranks.try_emplace(label, *part.rank).first->second != *part.rank;
        const auto [merged, is_new] =
            ids.try_emplace({label, is_own ? part.rank : std::nullopt}, id);
        if (is_new && !taken.insert(id).second) merged->second = next++;
        if (merged->second != id) part.new_devices[id] = merged->second;
        if (is_listed) listed.emplace(merged->second, entry->second);
      }
    }
    first_free_pid_ = next;
  }

  /// Two traces that use one pid at one time would claim each other's launch calls.
  void separate_processes() {
    for (const Part& part : parts) first_free_pid_ = std::max(first_free_pid_, part.pids.high + 1);
    const auto overlap = [](const Part& a, const Part& b) {
      return a.times.low + a.time_shift <= b.times.high + b.time_shift &&
             b.times.low + b.time_shift <= a.times.high + a.time_shift;
    };
    for (auto part = parts.begin(); part != parts.end(); ++part) {
      for (const auto& process : part->host_threads) {
        const auto clashes = [&](const Part& earlier) {
          return earlier.host_threads.contains(process.first) && overlap(earlier, *part);
        };
        if (std::any_of(parts.begin(), part, clashes))
          part->new_pids[process.first] = first_free_pid_++;
      }
    }
  }

  std::int64_t first_free_pid_ = 0;
};

}  // namespace fxbench::trace::detail
