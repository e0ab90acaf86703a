// What a trace file holds besides its events, and what was wrong with it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <fxbench/trace/detail/scanner.hpp>
#include <fxbench/trace/detail/values.hpp>

namespace fxbench::trace::detail {

/// "1 event", "2 events"
inline std::string counted(std::uint64_t count, const std::string& noun) {
  return std::to_string(count) + ' ' + noun + (count == 1 ? "" : "s");
}

/// A key and its value, both as written.
struct Member {
  std::string key;
  std::string value;
};

/// Those of an object as written, up to the first damage. Any other value has none.
inline std::vector<Member> members_of(std::string_view object) {
  std::vector<Member> members;
  if (!object.starts_with('{')) return members;
  const std::string text = std::string(object) + std::string(padding, '\0');
  Scanner scanner(text.data() + object.size());
  for (const char* p = text.data(); *p == '{' || *p == ',';) {
    std::string_view key;
    const char* start = scanner.key(skip_space(p + 1), key);
    p = start == nullptr ? nullptr : scanner.value(start, 0);
    if (p == nullptr) break;
    members.push_back({std::string(key), std::string(between(start, p))});
    p = skip_space(p);
  }
  return members;
}

/// Replaces a range of the uncompressed file.
struct Edit {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::string text;
};

struct Document {
  bool is_array = false;
  std::vector<Member> members;
  std::size_t members_before_events = 0;
  std::uint64_t size = 0;
  std::uint64_t events = 0;

  std::uint64_t lost = 0;
  std::uint64_t first_damage = 0;
  std::uint64_t with_bare_quotes = 0;
  std::uint64_t bytes_after_end = 0;
  bool cut_short = false;
  std::string gzip_fault;
  std::vector<Edit> repairs;  ///< They remove the damage, in the file's order.

  [[nodiscard]] bool damaged() const { return !repairs.empty() || !gzip_fault.empty(); }

  /// The value as written; empty if the key is missing.
  [[nodiscard]] std::string_view member(std::string_view key) const {
    std::string_view value;
    for (const Member& member : members) {
      if (decoded(member.key) == key) value = member.value;
    }
    return value;
  }

  /// What should follow the last event.
  [[nodiscard]] std::string closing_text() const {
    std::string text = "\n]";
    for (std::size_t i = members_before_events; i < members.size(); ++i) {
      text += ", " + members[i].key + ": " + members[i].value;
    }
    return text + (is_array ? "\n" : "}\n");
  }

  [[nodiscard]] std::vector<std::string> warnings() const {
    std::vector<std::string> all;
    if (!gzip_fault.empty()) all.push_back(gzip_fault);
    const std::string tally = counted(events, "event") + " read, " + std::to_string(lost) + " lost";
    if (cut_short) {
      all.push_back("the file is cut short: " + tally + ", and any that came after the cut");
    } else if (bytes_after_end > 0) {
      all.push_back("skipped " + counted(bytes_after_end, "byte") +
                    " after the end of the trace: " + tally);
    } else if (lost > 0) {
      all.push_back("the file is damaged, first at byte " + std::to_string(first_damage) + ": " +
                    tally);
    }
    if (with_bare_quotes > 0) {
      all.push_back("took unescaped quotes as text in " + counted(with_bare_quotes, "event"));
    }
    return all;
  }
};

}  // namespace fxbench::trace::detail
