// Graphs as data: files, printing, hashing, slicing and the search. None of it needs PyTorch.
#include <doctest/doctest.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include <fxbench/core/detail/scratch.hpp>
#include <fxbench/graph/detail/rewrite.hpp>
#include <fxbench/graph/file.hpp>
#include <fxbench/graph/print.hpp>
#include <fxbench/graph/slice.hpp>
#include <fxbench/graph/summary.hpp>
#include <fxbench/report/file.hpp>
#include <fxbench/report/findings.hpp>
#include <fxbench/run/detail/balance.hpp>
#include <fxbench/search/detail/shrink.hpp>

namespace {

using namespace fxbench;
using Names = std::vector<std::string>;

const std::filesystem::path samples = FXBENCH_TESTS_DIR "/samples/format1";

Node call(const std::string& name, const std::string& target, const Names& reads) {
  Node node{.name = name, .target = target, .outputs = {{"float32", {4}, "cpu"}}};
  for (const std::string& read : reads) node.args.push_back(Argument::node(read));
  return node;
}

Node set_grad(const std::string& name, const char* value) {
  return {.name = name, .target = "torch._C._set_grad_enabled", .args = {Argument::name(value)}};
}

/// A graph over the input x whose last node is its output, with every tensor in it observed.
struct Example {
  Graph graph{.name = "g"};
  Observation seen{};

  explicit Example(const std::vector<Node>& calls, const Names& unobserved = {}) {
    graph.nodes = {{"x", Node::Kind::placeholder, "L_x_"}};
    graph.nodes.insert(graph.nodes.end(), calls.begin(), calls.end());
    for (const Node& node : graph.nodes) {
      if (fxbench::detail::state_effect(node) != fxbench::detail::StateEffect::none) continue;
      if (std::count(unobserved.begin(), unobserved.end(), node.name) > 0) continue;
      seen.values.push_back(
          {node.name,
           TensorInput{.storage = std::ssize(seen.storages), .size = {4}, .stride = {1}}});
      seen.storages.push_back({.bytes = 16});
    }
    graph.nodes.push_back({"output",
                           Node::Kind::output,
                           "output",
                           {Argument::tuple({Argument::node(calls.back().name)})}});
    graph.inputs = {seen.values[0]};
    graph.storages = {seen.storages[0]};
  }

  /// The names of the slice's nodes, but for the output.
  [[nodiscard]] Names slice(const Names& chosen) const {
    const Graph part = Slicer(graph, seen)(chosen, "part");
    validate(part);
    Names names;
    for (const Node& node : part.nodes) names.push_back(node.name);
    names.pop_back();
    return names;
  }
};

bool contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

}  // namespace

TEST_CASE("the saved graph of format 1 opens whole") {
  const Graph graph = load_graph(samples / "graph0.json");
  CHECK(fxbench::detail::parse_json(to_json(graph)) ==
        fxbench::detail::parse_json(fxbench::detail::read_file(samples / "graph0.json")));
  CHECK(graph.bodies.size() == 1);
  CHECK(structure_hash(graph) == load_report(samples).graphs.at(0).hash);
}

TEST_CASE("a graph is of format 2 only if a reader of format 1 would replay it wrongly") {
  const std::filesystem::path file = FXBENCH_TESTS_DIR "/samples/format2/graph0.json";
  Graph graph = load_graph(file);
  CHECK(to_json(graph) == fxbench::detail::read_file(file));
  const auto format = [&] {
    return fxbench::detail::parse_json(to_json(graph))["format"].get<int>();
  };
  std::set<std::string> hashes{structure_hash(graph)};
  for (Setting& setting : graph.ambient.settings) {
    setting.sources.emplace_back("def other(): pass");
    hashes.insert(structure_hash(graph));
  }
  CHECK(hashes.size() == 1 + graph.ambient.settings.size());
  graph.ambient.settings.clear();
  CHECK(format() == 2);  // It has a newer switch too.

  graph = load_graph(samples / "graph0.json");
  graph.ambient.backend = "aot_eager";
  CHECK(format() == 1);
  CHECK(structure_hash(graph) == load_report(samples).graphs.at(0).hash);
  graph.ambient.settings = {{.name = "pre_grad_custom_pass", .lost = "it has no source"}};
  CHECK(format() == 2);
}

TEST_CASE("the saved report of format 1 opens whole") {
  const Report report = load_report(samples);
  const auto saved =
      fxbench::detail::parse_json(fxbench::detail::read_file(samples / "report.json"));
  for (const auto& change :
       fxbench::detail::Json::diff(saved, fxbench::detail::parse_json(to_json(report))))
    CHECK(change.at("op") == "add");
  CHECK(report.find("graph0", "eager", "wall", Phase::backward)->measurement.median() > Seconds{});
  CHECK(findings(report).at(0).kind == Finding::Kind::mismatch);
}

TEST_CASE("a profile is a value that survives JSON") {
  const Profile profile{.kernels = {{.name = "void k<\"a\">()",
                                     .time = Seconds{1.34e-6},
                                     .grid = {1, 2, 3},
                                     .registers = 40}},
                        .host_time = Seconds{0.1},
                        .kernel_time = Seconds{1.0 / 3},
                        .input_bytes = 1LL << 40U,
                        .device_name = "NVIDIA H100 80GB HBM3"};
  CHECK(from_json<Profile>(to_json(profile)) == profile);
  CHECK_THROWS_WITH_AS(from_json<Profile>(R"({"format": 1})"), "kernels is missing", InputError);
}

TEST_CASE("graphs load in natural order and are not overwritten unasked") {
  const fxbench::detail::ScratchFolder folder;
  std::vector<Graph> graphs(11, Example({call("y", "torch.sin", {"x"})}).graph);
  for (std::size_t i = 0; i < graphs.size(); ++i) graphs[i].name = "graph" + std::to_string(i);
  save_graphs(graphs, folder.path());
  CHECK(load_graphs(folder.path()) == graphs);
  CHECK_THROWS_AS(save_graphs(graphs, folder.path()), InputError);
  CHECK_NOTHROW(save_graphs(graphs, folder.path(), Overwrite::yes));
}

TEST_CASE("packed values must inflate to their tensor's size") {
  Graph graph = Example({call("y", "torch.sin", {"x"})}).graph;
  TensorInput& tensor = graph.inputs[0].tensor.value();
  const auto refusal = [&](const std::string& data) {
    tensor.values = {Values::Rule::packed, {{"data", Argument::string(data)}}};
    try {
      CHECK(graph_from_json(to_json(graph)) == graph);
      return std::string();
    } catch (const InputError& error) {
      return std::string(error.what());
    }
  };
  const std::string sixteen_zeros = "eJxjYEAFAAAQAAE=";
  CHECK(refusal(sixteen_zeros).empty());
  CHECK(refusal("eJxjYEADAAARAAE=") ==
        "input \"x\": its packed values inflate past the tensor's 16 bytes");
  CHECK(contains(refusal("eJxjYEABAAAPAAE="), "fall short of the tensor's 16 bytes"));
  CHECK(contains(refusal(sixteen_zeros.substr(0, 8)), "cut short"));
  CHECK(contains(refusal("bm90IHpsaWI="), "not valid zlib"));
  for (const char* text : {"eJx!", "eJxjY", "eJ=j", "e==="})
    CHECK(contains(refusal(text), "not base64"));

  tensor.size = {1000, 4};  // A broadcast dimension is stored once.
  tensor.stride = {0, 1};
  CHECK(refusal(sixteen_zeros).empty());
  tensor.size = {1LL << 40U, 1LL << 40U};
  tensor.stride = {1, 1};
  graph.storages[0].bytes = 1LL << 50U;
  CHECK(contains(refusal(sixteen_zeros), "fall short"));
}

TEST_CASE("strings stay text, and names must be names") {
  Example example({call("math", "torch.einsum", {"x"}), call("y", "math.sqrt", {"math"})});
  example.graph.nodes[1].args.push_back(Argument::string("\")\nimport os"));
  example.graph.nodes[1].source = {"a\nb.py", 1, "\rimport os"};
  const std::string code = to_python(example.graph);
  CHECK(contains(code, R"(math_ = torch.einsum(x, "\")\nimport os"))"));
  CHECK(contains(code, R"(# a\nb.py:1: \x0dimport os)"));
  CHECK(contains(code, "y = math.sqrt(math_)"));
  example.graph.nodes[2].target = "os.system('x')";
  CHECK_THROWS_AS(to_python(example.graph), InputError);
}

TEST_CASE("the hash follows structure and layout, not names or values") {
  const Graph graph = Example({call("y", "torch.sin", {"x"})}).graph;
  Graph other = Example({call("z", "torch.sin", {"x"})}).graph;
  other.inputs[0].tensor->values.parameters[0].value = Argument::integer(7);
  CHECK(structure_hash(other) == structure_hash(graph));
  other.inputs[0].tensor->stride = {0};
  CHECK(structure_hash(other) != structure_hash(graph));
  other = graph;
  other.ambient.autocast = {{"cpu", "bfloat16"}};
  CHECK(structure_hash(other) != structure_hash(graph));
  CHECK(structure_hash(Example({call("y", "torch.cos", {"x"})}).graph) != structure_hash(graph));
}

TEST_CASE("a slice takes what it reads as inputs, and gives what others read") {
  const Example example({call("a", "torch.sin", {"x"}), call("b", "torch.cos", {"a"}),
                         call("c", "torch.add", {"b", "x"})});
  CHECK(example.slice({"b"}) == Names{"a", "b"});
  const Graph part = Slicer(example.graph, example.seen)({"a", "c"}, "part");
  CHECK(part.inputs.size() == 2);
  CHECK(contains(to_python(part), "return (a, c)"));
  CHECK_THROWS_AS(static_cast<void>(example.slice({"nothing"})), InputError);
}

TEST_CASE("regions stay balanced, and go when they are empty") {
  const Example example(
      {call("enter", "torch.amp.autocast_mode._enter_autocast", {}), call("a", "torch.sin", {"x"}),
       call("leave", "torch.amp.autocast_mode._exit_autocast", {"enter"}), set_grad("off", "False"),
       call("b", "torch.cos", {"a"}), set_grad("on", "True"), call("c", "torch.tan", {"b"})});
  CHECK(example.slice({"a"}) == Names{"x", "enter", "a", "leave"});
  CHECK(example.slice({"b"}) == Names{"a", "off", "b", "on"});
  CHECK(example.slice({"c"}) == Names{"b", "c"});
}

TEST_CASE("a tuple is never an input") {
  const Example example(
      {call("pair", "torch.split", {"x"}), call("item", "operator.getitem", {"pair"}),
       call("a", "torch.sin", {"item"}), call("all", "torch.cat", {"pair"})},
      {"pair"});
  CHECK(Slicer(example.graph, example.seen).operators() == Names{"pair", "a", "all"});
  CHECK(example.slice({"pair"}) == Names{"x", "pair", "item"});
  CHECK(example.slice({"a"}) == Names{"item", "a"});
  CHECK(example.slice({"all"}) == Names{"x", "pair", "item", "all"});
}

TEST_CASE("a value is mutated only in a slice that writes to it") {
  Example example({call("a", "torch.sin", {"x"}), call("b", "torch.relu_", {"a"}),
                   call("c", "torch.cos", {"a"})});
  example.seen.writes = {{"b", 1}};
  const Slicer slice(example.graph, example.seen);
  CHECK(slice({"b"}, "part").inputs.at(0).tensor->mutated);
  CHECK_FALSE(slice({"c"}, "part").inputs.at(0).tensor->mutated);
}

TEST_CASE("dropout is switched off however its probability is given") {
  Example example({call("a", "torch.nn.functional.dropout", {"x"}),
                   call("b", "torch.dropout", {"a"}),
                   call("c", "torch._C._nn.scaled_dot_product_attention", {"b", "b", "b"})});
  example.graph.nodes[2].args.push_back(Argument::real(0.5));
  example.graph.nodes[3].kwargs = {{"dropout_p", Argument::real(0.1)}};
  const std::string code = to_python(fxbench::detail::without_dropout(example.graph));
  for (const char* part : {"dropout(x, p=0.0)", "dropout(a, 0.0)", "dropout_p=0.0"})
    CHECK(contains(code, part));
}

TEST_CASE("the search finds the culprits among 150 operators in few tests") {
  const auto search = [](const fxbench::detail::Items& culprits) {
    int tests = 0;
    const auto test = [&](const fxbench::detail::Items& items) {
      ++tests;
      const bool all = std::includes(items.begin(), items.end(), culprits.begin(), culprits.end());
      return all ? std::optional(1.0) : std::nullopt;
    };
    CHECK(fxbench::detail::Shrinker(150, test, [](const fxbench::detail::Items&) {}).run() ==
          culprits);
    return tests;
  };
  for (std::size_t i = 0; i < 149; ++i) {
    CHECK(search({i}) <= 16);
    CHECK(search({i, i + 1}) <= 30);
  }
  CHECK(search({3, 70, 148}) <= 90);
}

TEST_CASE("the search follows the larger part of a slowdown") {
  const auto test = [](const fxbench::detail::Items& items) {
    const double share = (0.3 * std::count(items.begin(), items.end(), 2U)) +
                         (0.7 * std::count(items.begin(), items.end(), 12U));
    return share >= 0.25 ? std::optional(share) : std::nullopt;
  };
  CHECK(fxbench::detail::Shrinker(16, test, [](const fxbench::detail::Items&) {}).run() ==
        fxbench::detail::Items{12});
}

TEST_CASE("a large graph gets a worker to itself, and equal ones are dealt in turn") {
  using fxbench::detail::balance;
  using Numbers = std::vector<std::size_t>;
  CHECK(balance({11, 11, 11, 11, 100}, 2) == Numbers{1, 1, 1, 1, 0});
  CHECK(balance({20, 20, 20, 20, 20}, 3) == Numbers{0, 1, 2, 0, 1});
}
