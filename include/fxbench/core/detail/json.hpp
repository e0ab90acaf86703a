// JSON for any record that lists its fields.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <fxbench/core/detail/fields.hpp>
#include <fxbench/core/detail/json_parser.hpp>
#include <fxbench/core/error.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/core/text.hpp>

namespace fxbench::detail {

/// The format of every file but a graph, which has versions of its own.
inline constexpr int file_format = 1;

/// Specialise with `encode` and `decode` for a type that is not written field by field.
template <class T>
struct JsonForm;

template <class T>
inline constexpr bool is_optional = false;
template <class T>
inline constexpr bool is_optional<std::optional<T>> = true;

template <class T>
concept Sequence = !std::is_same_v<T, std::string> && requires(T t) { t.begin(); };

template <class T>
constexpr bool holds_time() {
  if constexpr (is_optional<T> || Sequence<T>) {
    return holds_time<typename T::value_type>();
  } else {
    return std::is_same_v<T, std::chrono::duration<double>>;
  }
}

/// The key of a time ends in its unit: `median_s`.
template <class Value>
std::string key_for(const char* name, const Value& /*unused*/) {
  return std::string(name) + (holds_time<Value>() ? "_s" : "");
}

/// Calls `visit(key, field)` on each field but the later ones.
template <class Record, class Visit>
void for_each_field(Record& record, const Visit& visit) {
  boost::hana::for_each(Fields<std::remove_const_t<Record>>::list(), [&](const auto& entry) {
    auto& field = record.*entry.member;
    visit(key_for(entry.name, field), field);
  });
}

template <class T>
Json encode(const T& value);

template <class Record>
Json encode_fields(const Record& record) {
  Json object = Json::object();
  for_each_field(record,
                 [&](const std::string& key, const auto& field) { object[key] = encode(field); });
  // As a temporary in the lambda, it crashes GCC 12.
  [[maybe_unused]] static const Record defaults{};
  boost::hana::for_each(LaterFields<Record>::list(), [&](const auto& entry) {
    const auto& field = record.*entry.member;
    if (field != defaults.*entry.member) object[key_for(entry.name, field)] = encode(field);
  });
  return object;
}

template <class T>
Json encode(const T& value) {
  if constexpr (requires { JsonForm<T>::encode(value); }) {
    return JsonForm<T>::encode(value);
  } else if constexpr (std::is_enum_v<T>) {
    return std::string(enum_names(value).at(static_cast<std::size_t>(value)));
  } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
    return value;
  } else if constexpr (is_optional<T>) {
    return value ? encode(*value) : Json();
  } else if constexpr (Sequence<T>) {
    Json array = Json::array();
    for (const auto& item : value) array.push_back(encode(item));
    return array;
  } else if constexpr (holds_time<T>()) {
    return value.count();
  } else {
    return encode_fields(value);
  }
}

/// A value of the wrong form, with the path to it.
struct JsonFault {
  std::string problem;
  std::string path{};
};

/// What a missing key means. An optional field may always be missing.
enum class Missing : bool { fault, default_value };

inline void expect(bool condition, const char* what) {
  if (!condition) throw JsonFault{std::string("should be ") + what};
}

template <class T>
void decode(const Json& json, T& value, Missing missing);

template <class T>
void decode_key(const Json& object, const std::string& key, T& value, Missing missing) {
  expect(object.is_object(), "an object");
  try {
    if (const auto found = object.find(key); found != object.end()) {
      decode(*found, value, missing);
    } else if (missing == Missing::fault && !is_optional<T>) {
      throw JsonFault{"is missing"};
    }
  } catch (JsonFault& fault) {
    fault.path.insert(0, '.' + key);
    throw;
  }
}

template <class Record>
void decode_fields(const Json& json, Record& record, Missing missing) {
  for_each_field(
      record, [&](const std::string& key, auto& field) { decode_key(json, key, field, missing); });
  boost::hana::for_each(LaterFields<Record>::list(), [&](const auto& entry) {
    auto& field = record.*entry.member;
    const std::string key = key_for(entry.name, field);
    if (json.contains(key)) decode_key(json, key, field, missing);
  });
}

template <class T>
void decode_sequence(const Json& json, T& items, Missing missing) {
  expect(json.is_array(), "an array");
  if constexpr (requires { items.resize(0); }) items.resize(json.size());
  expect(json.size() == items.size(), "of another length");
  for (std::size_t i = 0; i < items.size(); ++i) {
    try {
      decode(json[i], items[i], missing);
    } catch (JsonFault& fault) {
      fault.path.insert(0, '[' + std::to_string(i) + ']');
      throw;
    }
  }
}

template <class T>
void decode(const Json& json, T& value, Missing missing) {
  if constexpr (requires { JsonForm<T>::decode(json, missing); }) {
    value = JsonForm<T>::decode(json, missing);
  } else if constexpr (std::is_enum_v<T>) {
    const auto names = enum_names(value);
    expect(json.is_string(), "a string");
    const auto found = std::find(names.begin(), names.end(), json.get_ref<const std::string&>());
    if (found == names.end()) {
      throw JsonFault{"should be one of " + join({names.begin(), names.end()}, ", ")};
    }
    value = static_cast<T>(found - names.begin());
  } else if constexpr (std::is_same_v<T, bool>) {
    expect(json.is_boolean(), "true or false");
    value = json.get<bool>();
  } else if constexpr (std::is_integral_v<T>) {
    expect(json.is_number_unsigned()
               ? std::in_range<T>(json.get<std::uint64_t>())
               : json.is_number_integer() && std::in_range<T>(json.get<std::int64_t>()),
           "an integer in range");
    value = json.get<T>();
  } else if constexpr (std::is_floating_point_v<T>) {
    expect(json.is_number(), "a number");
    value = json.get<T>();
  } else if constexpr (std::is_same_v<T, std::string>) {
    if (json.is_null() && missing == Missing::default_value) return;
    expect(json.is_string(), "a string");
    value = json.get<std::string>();
  } else if constexpr (is_optional<T>) {
    value.reset();
    if (!json.is_null()) decode(json, value.emplace(), missing);
  } else if constexpr (Sequence<T>) {
    decode_sequence(json, value, missing);
  } else if constexpr (holds_time<T>()) {
    expect(json.is_number(), "a number");
    value = T(json.get<double>());
  } else {
    decode_fields(json, value, missing);
  }
}

/// Throws InputError with the path of the first value that does not fit.
template <class T>
T decoded(const Json& json, Missing missing = Missing::fault) {
  try {
    T value{};
    decode(json, value, missing);
    return value;
  } catch (const JsonFault& fault) {
    throw InputError((fault.path.empty() ? "the text" : fault.path.substr(1)) + ' ' +
                     fault.problem);
  }
}

FXBENCH_LAZY std::string dump_line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

/// An object with the format version first, one key a line, and one line for each record in a list.
FXBENCH_LAZY std::string dump_document(const Json& object, int format = file_format) {
  std::string out = "{\n  \"format\": " + std::to_string(format);
  for (const auto& [key, value] : object.items()) {
    out += ",\n  " + dump_line(key) + ": ";
    if (value.is_array() && !value.empty() && value[0].is_object()) {
      std::vector<std::string> lines;
      for (const Json& item : value) lines.push_back(dump_line(item));
      out += "[\n    " + join(lines, ",\n    ") + "\n  ]";
    } else {
      out += dump_line(value);
    }
  }
  return out + "\n}\n";
}

/// Parses a file's text, and refuses a format that this release does not know.
FXBENCH_LAZY Json parse_document(std::string_view text, const TakeItem& take = {},
                                 int newest = file_format) {
  Json json = parse_json(text, take);
  if (!json.is_object() || !json.contains("format") || !json["format"].is_number_integer() ||
      json["format"] < 1) {
    throw InputError("it is not an fxbench file: it has no \"format\" number");
  }
  if (json["format"] > newest) {
    throw InputError("it has format " + dump_line(json["format"]) +
                     ", but this fxbench reads up to format " + std::to_string(newest) +
                     "; use a newer fxbench");
  }
  return json;
}

}  // namespace fxbench::detail
