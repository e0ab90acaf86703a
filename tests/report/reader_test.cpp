// Seeded property tests of the graph reader and the report reader.
#include <doctest/doctest.h>

#include <cstdint>
#include <string>

#include "graph_cases.hpp"
#include "report_cases.hpp"

namespace {

using namespace report_test;

template <class Make, class Read>
void check_round_trips(const Make& make, const Read& read, Outcome (*attempt)(const std::string&)) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    const auto value = make(dice);
    const std::string text = to_json(value);
    CHECK((read(text) == value));
    const Outcome outcome = attempt(text);
    CHECK(outcome.fault == "");  // NOLINT(readability-container-size-empty): this prints the fault.
    CHECK(outcome.loaded);
  }
}

template <class Make>
void check_damage(const Make& make, Outcome (*attempt)(const std::string&)) {
  constexpr int cases = 400;
  int loaded = 0;
  for (std::uint64_t seed = 0; seed < cases; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    const std::string whole = to_json(make(dice));
    const Outcome outcome =
        attempt(seed % 4 == 0 ? with_changed_bytes(whole, dice) : with_changed_value(whole, dice));
    CHECK(outcome.fault == "");  // NOLINT(readability-container-size-empty): this prints the fault.
    loaded += outcome.loaded ? 1 : 0;
  }
  // Both ways out are taken often, or the test would show little.
  CHECK(loaded > cases / 10);
  CHECK(loaded < cases * 9 / 10);
}

}  // namespace

TEST_CASE("a random graph comes back as it was saved") {
  check_round_trips(random_graph, fxbench::graph_from_json<>, try_graph);
}

TEST_CASE("a random report comes back as it was saved") {
  check_round_trips(random_report, fxbench::report_from_json<>, try_report);
}

TEST_CASE("a damaged graph is refused, or loads and prints") {
  check_damage(random_graph, try_graph);
}

TEST_CASE("a damaged report is refused, or loads and prints") {
  check_damage(random_report, try_report);
}

TEST_CASE("the parser agrees with nlohmann's, and leaves out only the items that are taken") {
  using fxbench::detail::Json;
  using fxbench::detail::parse_json;
  const std::string text = R"({"a": [1, {"a": [2]}, [3]], "b": [null, -4.5], "c": {"a": ["x"]}})";
  CHECK(parse_json(text) == Json::parse(text));
  Json taken = Json::array();
  const Json rest = parse_json(text, [&](const std::string& list, const Json& item) {
    if (list == "a") taken.push_back(item);
    return list == "a";
  });
  CHECK(taken.dump() == R"([1,{"a":[2]},[3]])");
  CHECK(rest.dump() == R"({"a":[],"b":[null,-4.5],"c":{"a":["x"]}})");
}

TEST_CASE("the parser refuses a repeated key and deep nesting") {
  using fxbench::detail::parse_json;
  CHECK_THROWS_WITH(parse_json(R"({"nodes": [], "nodes": []})"), R"(it has the key "nodes" twice)");
  CHECK(parse_json(std::string(150, '[') + std::string(150, ']')).is_array());
  CHECK_THROWS_WITH(parse_json(std::string(151, '[') + std::string(151, ']')),
                    "it nests more than 150 levels deep");
}
