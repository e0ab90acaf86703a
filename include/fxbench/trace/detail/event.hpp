// One trace event, as views of the fields that we use, and its parser.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include <fxbench/trace/detail/block.hpp>
#include <fxbench/trace/detail/scanner.hpp>
#include <fxbench/trace/detail/values.hpp>

namespace fxbench::trace::detail {

// clang-format off
enum class Key : std::uint8_t {
  ph, cat, name, pid, tid, ts, dur, id, args,
  // Inside "args":
  external_id, correlation, device, dims, types, concrete, strides, flop, gigabytes, bytes,
  awaited_correlation, external_ts, labels, python_id, python_parent, memory_device,
  other, close
};
// clang-format on

inline Key event_key(std::string_view raw, bool in_args) {
  using Names = std::initializer_list<std::string_view>;  // In the order of `Key`.
  static const Names outer{"ph", "cat", "name", "pid", "tid", "ts", "dur", "id", "args"};
  static const Names inner{"external id",
                           "correlation",
                           "device",
                           "input dims",
                           "input type",
                           "concrete inputs",
                           "input strides",
                           "kernel_flop",
                           "kernel_num_gb",
                           "bytes",
                           "wait_on_cuda_event_record_corr_id",
                           "external ts",
                           "labels",
                           "python id",
                           "python parent id",
                           "device id"};
  const Names& names = in_args ? inner : outer;
  const auto* found = std::ranges::find(names, trimmed(lower_case(decoded(raw))));
  if (found == names.end()) return Key::other;
  return static_cast<Key>(found - names.begin() + (in_args ? std::ssize(outer) : 0));
}

/// The views last until the next event is read.
class Event {
 public:
  std::string_view text;
  std::uint64_t offset = 0;        ///< Of `text` in the uncompressed file.
  const char* args_end = nullptr;  ///< Where a member can be appended to "args", if that exists.

  [[nodiscard]] bool has(Key key) const { return (present_ & bit(key)) != 0; }

  /// The value as written; empty if the key is missing.
  std::string_view operator[](Key key) const {
    return has(key) ? fields_[static_cast<std::size_t>(key)] : std::string_view{};
  }

  [[nodiscard]] std::uint64_t offset_of(const char* p) const {
    return offset + static_cast<std::uint64_t>(p - text.data());
  }

  /// The letter in "ph". Without one, an event is taken as complete.
  [[nodiscard]] char phase() const {
    const std::string_view raw = (*this)[Key::ph];
    if (raw.size() == 3) return raw[1];
    const std::string letter(raw == "null" ? "" : trimmed(decoded(raw)));
    if (letter.empty()) return 'X';
    return letter.size() == 1 ? letter[0] : '?';
  }

  /// Whether an object that was found by searching is an event, and not a part of one.
  [[nodiscard]] bool stands_alone() const {
    return has(Key::ph) && (has(Key::ts) || has(Key::name));
  }

  void set(Key key, std::string_view value) {
    fields_[static_cast<std::size_t>(key)] = value;
    present_ |= bit(key);
  }

  void clear() {
    present_ = 0;
    args_end = nullptr;
  }

  /// Of two "args", the last counts.
  void clear_args() {
    present_ &= bit(Key::external_id) - 1;
    args_end = nullptr;
  }

 private:
  static std::uint32_t bit(Key key) { return 1U << static_cast<unsigned>(key); }

  std::array<std::string_view, static_cast<std::size_t>(Key::close)> fields_{};
  std::uint32_t present_ = 0;
};

enum class Category : std::uint8_t { other, op, launch, kernel, copy };

inline Category category(std::string_view raw) {
  if (raw == "\"cpu_op\"") return Category::op;
  if (raw == "\"cuda_runtime\"" || raw == "\"cuda_driver\"") return Category::launch;
  if (raw == "\"kernel\"") return Category::kernel;
  if (raw == "\"python_function\"") return Category::other;
  const std::string name(trimmed(lower_case(decoded(raw))));
  if (name == "cpu_op" || name == "operator") return Category::op;
  if (name == "kernel") return Category::kernel;
  if (name.ends_with("runtime") || name.ends_with("_driver")) return Category::launch;
  return name.ends_with("memcpy") || name.ends_with("memset") ? Category::copy : Category::other;
}

/// A writer puts the same bytes between one value and the next, event after event: a comma, spaces,
/// a key and a colon. The parser learns these gaps as a tree, and then passes each with one
/// comparison. A gap that it has not seen is parsed in full.
class EventParser {
 public:
  /// Parses the object at `p`. With `BareQuotes`, free text may hold unescaped quotes.
  template <bool BareQuotes>
  const char* parse(Scanner& scanner, const char* p, Event& event) {
    event.clear();
    const char* end = members<BareQuotes, false>(scanner, p, event);
    if (end != nullptr) event.text = between(p, end);
    return end;
  }

 private:
  struct Gap {
    std::array<char, 2 * block_size> text{};
    std::uint32_t ignored = 0;  ///< The bits of the first block that lie past the text.
    std::uint16_t child = 0;    ///< The first gap seen after this one, or 0.
    std::uint16_t sibling = 0;  ///< Another gap seen in this one's place, or 0.
    std::uint8_t length = 0;
    Key key = Key::other;

    [[nodiscard]] bool matches(const char* p) const {
      if ((Block(p).equal(Block(text.data())) | ignored) != ~0U) return false;
      return length <= block_size ||
             std::countr_one(Block(p + block_size).equal(Block(&text[block_size]))) >=
                 static_cast<int>(length - block_size);
    }
  };
  static constexpr std::uint16_t unlearnt = 0;
  static constexpr std::uint16_t event_root = 1;
  static constexpr std::uint16_t args_root = 2;
  static constexpr std::size_t max_gaps = 4096;
  static constexpr int max_siblings = 16;

  template <bool BareQuotes, bool InArgs>
  const char* members(Scanner& scanner, const char* p, Event& event) {
    for (std::uint16_t at = InArgs ? args_root : event_root;;) {
      const char* gap = p;
      std::uint16_t next = gaps_[at].child;
      while (next != unlearnt && !gaps_[next].matches(p)) next = gaps_[next].sibling;
      if (next != unlearnt) {
        p += gaps_[next].length;
      } else if (p = parse_gap(scanner, p, InArgs, at, next); p == nullptr) {
        return nullptr;
      }
      at = next;
      const Key key = gaps_[at].key;
      if (key == Key::close) {
        if (InArgs) event.args_end = *gap == '{' ? gap + 1 : gap;
        return p;
      }
      const char* start = *p > ' ' ? p : skip_space(p);
      p = member_value<BareQuotes, InArgs>(scanner, start, key, event);
      if (p == nullptr) return nullptr;
      event.set(key, between(start, p));
    }
  }

  template <bool BareQuotes, bool InArgs>
  const char* member_value(Scanner& scanner, const char* p, Key key, Event& event) {
    if (BareQuotes && *p == '"' && (key == Key::name || key == Key::other)) {
      return scanner.string_with_quotes(p);
    }
    if constexpr (!InArgs) {
      if (key == Key::args) {
        event.clear_args();
        if (*p == '{') return members<BareQuotes, true>(scanner, p, event);
      }
    }
    return scanner.value(p, InArgs ? 2 : 1);
  }

  /// Parses the gap that follows the gap `at` and its value. `next` gets its place in the tree.
  [[gnu::noinline]] const char* parse_gap(Scanner& scanner, const char* start, bool in_args,
                                          std::uint16_t at, std::uint16_t& next) {
    const char* p = skip_space(start);
    if (at == event_root || at == args_root || *p == ',') {
      p = skip_space(p + 1);
    } else if (*p != '}') {
      return scanner.fail(p);
    }
    Key key = Key::close;
    if (*p == '}') {
      ++p;
    } else {
      std::string_view raw;
      p = scanner.key(p, raw);
      if (p == nullptr) return nullptr;
      key = event_key(raw, in_args);
    }
    next = learn(at, between(start, p));
    gaps_[next].key = key;
    return p;
  }

  std::uint16_t learn(std::uint16_t at, std::string_view text) {
    Gap gap;
    if (at == unlearnt || gaps_.size() == max_gaps || text.size() > gap.text.size())
      return unlearnt;
    if (text.find('\0') != std::string_view::npos) return unlearnt;  // It could match the padding.
    std::uint16_t* link = &gaps_[at].child;
    for (int n = 1; *link != unlearnt; link = &gaps_[*link].sibling) {
      if (++n > max_siblings) return unlearnt;
    }
    std::ranges::copy(text, gap.text.begin());
    gap.length = static_cast<std::uint8_t>(text.size());
    gap.ignored = text.size() < block_size ? ~0U << text.size() : 0;
    const auto index = static_cast<std::uint16_t>(gaps_.size());
    *link = index;
    gaps_.push_back(gap);
    return index;
  }

  std::vector<Gap> gaps_ = std::vector<Gap>(3);
};

}  // namespace fxbench::trace::detail
