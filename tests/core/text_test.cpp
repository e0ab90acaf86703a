// Text in and out: escaping, units, tables, files and embedded sources.
#include <doctest/doctest.h>

#include <filesystem>
#include <iterator>
#include <string>
#include <vector>

#include <fxbench/core/detail/file.hpp>
#include <fxbench/core/detail/table.hpp>
#include <fxbench/core/source.hpp>
#include <fxbench/core/text.hpp>
#include <fxbench/core/units.hpp>
#include <fxbench/python/detail/module_set.hpp>

using namespace fxbench;
using namespace fxbench::detail;
using Strings = std::vector<std::string>;

TEST_CASE("bytes that are not UTF-8 are replaced") {
  const std::string bad(replacement_character);
  CHECK(valid_utf8("µs 😀") == "µs 😀");
  CHECK(valid_utf8("a\xFFz") == "a" + bad + "z");
  CHECK(valid_utf8("\xE2\x82") == bad + bad);            // Cut short.
  CHECK(valid_utf8("\xC0\xAF") == bad + bad);            // Overlong.
  CHECK(valid_utf8("\xED\xA0\x80") == bad + bad + bad);  // A surrogate.
  CHECK(text_width("µs") == 2);
}

TEST_CASE("text stays text in each format") {
  CHECK(printable("a\nb\x1b[0m\u2028") == R"(a\nb\x1b[0m\u2028)");
  CHECK(python_string("\"\\\n") == R"("\"\\\n")");
  CHECK(python_string(std::string(1, '\0')) == R"("\x00")");
  CHECK(html_text("<a b='c'>&") == "&#60;a b=&#39;c&#39;&#62;&#38;");
  CHECK(markdown_text("a|*b*") == R"(a\|\*b\*)");
  CHECK(csv_text("plain") == "plain");
  CHECK(csv_text(" =1+1") == "' =1+1");
  CHECK(csv_text("a,\"b\"") == R"("a,""b""")");
}

TEST_CASE("split and join are inverses") {
  CHECK(split("a,,b,", ',') == Strings{"a", "", "b", ""});
  CHECK(split("", ',') == Strings{""});
  CHECK(join(split("a,,b,", ','), ",") == "a,,b,");
}

TEST_CASE("times and sizes have three significant digits") {
  CHECK(format_time(Seconds(1.344e-6)) == "1.34 µs");
  CHECK(format_time(Seconds(17.62e-3)) == "17.6 ms");
  CHECK(format_time(Seconds(999.6e-9)) == "1.00 µs");
  CHECK(format_time(Seconds(9.996e-6)) == "10.0 µs");
  CHECK(format_time(Seconds(0.35e-9)) == "0.350 ns");
  CHECK(format_time(Seconds(-2e-3)) == "-2.00 ms");
  CHECK(format_time(Seconds(4000)) == "4000 s");
  CHECK(format_time(Seconds(0)) == "0 ns");
  CHECK(format_bytes(1023) == "1023 B");
  CHECK(format_bytes(1536) == "1.50 KiB");
  CHECK(format_bytes(std::int64_t{80} << 30) == "80.0 GiB");
  CHECK(format_fixed(1.256, 2) == "1.26");
  CHECK(format_fixed(1e308, 1).size() == 311);
}

TEST_CASE("durations are read with their unit") {
  CHECK(parse_duration("5us") == Seconds(5e-6));
  CHECK(parse_duration("5 µs") == Seconds(5e-6));
  CHECK(parse_duration("2ms") == Seconds(2e-3));
  CHECK(parse_duration("0.5s") == Seconds(0.5));
  CHECK(parse_duration("10m").count() == doctest::Approx(600));
  CHECK(parse_duration("1.5h").count() == doctest::Approx(5400));
  CHECK(parse_duration("1e-3") == Seconds(1e-3));
  for (const char* bad : {"", "ms", "-1s", "nan", "inf", "1e999", "5 minutes", "5usx", "1,5s"}) {
    CHECK_THROWS_WITH_AS(parse_duration(bad), doctest::Contains(bad), InputError);
  }
}

TEST_CASE("a table aligns and escapes its cells") {
  Table table({{"name"}, {"time", Table::Kind::number}});
  CHECK(table.empty());
  table.add({"=<a|b>", "-1.5"});
  table.add({"c", "10 µs"});
  CHECK_THROWS_AS(table.add({"one cell"}), Error);
  CHECK(table.text() == "name     time\n------  -----\n=<a|b>   -1.5\nc       10 µs\n");
  CHECK(table.csv() == "name,time\n'=<a|b>,-1.5\nc,10 µs\n");
  CHECK(table.markdown().find("| -- | --: |\n| =\\<a\\|b\\> | -1.5 |\n") != std::string::npos);
  CHECK(table.html().find("<td>=&#60;a|b&#62;</td><td class=\"number\">-1.5") != std::string::npos);
}

TEST_CASE("a file is written whole or not at all") {
  namespace fs = std::filesystem;
  const fs::path folder = fs::temp_directory_path() / ("fxbench-files-" + std::to_string(getpid()));
  const fs::path path = folder / "new" / "file";
  const std::string bytes(200'000, '\0');
  write_file(path, bytes);
  CHECK(read_file(path) == bytes);
  AtomicFile(path).write("never committed");
  CHECK(read_file(path) == bytes);
  write_file(path, "");
  CHECK(read_file(path).empty());

  CHECK_THROWS_WITH_AS(read_file(folder / "absent"), doctest::Contains("absent"), InputError);
  CHECK_THROWS_AS(read_file(folder), InputError);
  CHECK_THROWS_AS(write_file(path / "below", "x"), InputError);
  CHECK_THROWS_AS(write_file(folder / "new", "x"), InputError);
  CHECK(std::distance(fs::recursive_directory_iterator(folder), {}) == 2);  // No temporary is left.
  fs::remove_all(folder);
}

TEST_CASE("a module brings what it imports, once and first") {
  const auto module = [](const std::string& name, const std::string& text) {
    return name + ": doc.\"\"\"\n\n" + text + "\n\n\n\"\"\"";
  };
  const std::string lower = module("base", "import os\n\nx = 1") + module("unused", "z = 1");
  const std::string higher = module("middle", "from ...low.detail.base import x\n\ny = x") +
                             module("top",
                                    "import os\nfrom ...low.detail.base import x\nfrom .middle "
                                    "import y\n\ndef f():\n    import re");
  const ModuleSet low("low", {}, lower);
  const ModuleSet high("high", {&low}, higher);
  CHECK(high.source("top", "f()") ==
        Source{{"import os"},
               {"# fxbench/low/base: doc.\nx = 1", "# fxbench/high/middle: doc.\ny = x",
                "# fxbench/high/top: doc.\ndef f():\n    import re"},
               "f()"});
}

TEST_CASE("a call's arguments become literals") {
  CHECK(python_call("f", "a\"", true, 3, Strings{"b"}, Code{"x"}) ==
        R"(f("a\"", True, 3, ["b"], x))");
}

TEST_CASE("sources merge without repeats") {
  Source source{{"import os"}, {"def f(): pass"}, "f()"};
  source.include({{"import sys", "import os"}, {source.helpers[0], "x = 1"}, "other()"});
  CHECK(source.imports == Strings{"import os", "import sys"});
  CHECK(source.helpers.size() == 2);
  CHECK(source.call == "f()");
}
