// Statistics, the sampler and verdicts, on scripted clocks and seeded noise.
#include <doctest/doctest.h>

#include <cmath>
#include <cstddef>
#include <ctime>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include <fxbench/core/detail/contention.hpp>
#include <fxbench/core/detail/pairs.hpp>
#include <fxbench/core/interleave.hpp>
#include <fxbench/core/measure.hpp>
#include <fxbench/core/sampling.hpp>

using namespace fxbench;
using namespace std::chrono_literals;
using doctest::Approx;

namespace {

/// Time passes only in calls, and `script(n)` is how long the n-th call takes.
struct Machine {
  std::function<Seconds(std::size_t)> script;
  std::function<double(std::size_t)> mhz{};
  std::size_t calls = 0;
  Seconds time{};

  Measurement run(const MeasureOptions& options = {}, Seconds step = {}, double scale = 1) {
    return detail::Sampler(options, step, [&] { return time; }).run([&](std::size_t count) {
      detail::Batch batch;
      for (std::size_t i = 0; i < count; ++i) {
        time += batch.samples.emplace_back(scale * script(calls++));
      }
      if (mhz) batch.clock = {mhz(calls), 2000};
      return batch;
    });
  }

  /// Candidates that take `scales` times as long as the script says.
  Interleaved race(const std::vector<double>& scales, Tolerance tolerance, Seconds patience = {}) {
    std::vector<detail::Candidate> candidates;
    candidates.reserve(scales.size());
    for (const double scale : scales) {
      candidates.emplace_back([this, scale](const auto& round) { return run(round, {}, scale); });
    }
    return detail::interleave(candidates, {}, tolerance, [&] { return time; }, patience);
  }
};

/// Roughly normal. The standard's own distributions differ between libraries.
struct Noise {
  std::mt19937 engine{1};
  double uniform() { return static_cast<double>(engine()) / 4294967296.0; }
  double operator()() { return 2 * (uniform() + uniform() + uniform()) - 3; }
};

struct ConstantTimer {
  static constexpr std::string_view name = "constant";
  static Measurement time(const Workload& workload, const MeasureOptions& options) {
    return collect_samples(workload, options, [&] {
      workload.run();
      return 3us;
    });
  }
};

/// The example in docs/policies.md.
struct CpuTimeTimer {
  static constexpr std::string_view name = "cpu-time";
  static Measurement time(const Workload& workload, const MeasureOptions& options) {
    return collect_samples(workload, options, [&] {
      const std::clock_t start = std::clock();
      workload.run();
      return Seconds(static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
    });
  }
};

}  // namespace

TEST_CASE("a measurement has statistics only when it is ok") {
  const Measurement m{.samples = {4s, 1s, 3s, 12s}};
  CHECK(m.median() == 3.5s);
  CHECK(m.mean() == 5s);
  CHECK(m.quantile(0.25) == 2.5s);
  CHECK(m.quantile(1) == 12s);
  CHECK(m.interval() == Interval<Seconds>{1s, 12s});
  CHECK_THROWS_AS(void(m.quantile(1.5)), InputError);
  CHECK_THROWS_AS(void(Measurement{}.median()), Error);
  CHECK_THROWS_WITH(void(Measurement::skipped("no GPU").mean()), doctest::Contains("no GPU"));
  CHECK(to_string(Stop::no_progress) == "no_progress");
  CHECK(to_string(Status::skipped) == "skipped");
}

TEST_CASE("intervals match the tables") {
  const auto ranks = [](int n) {
    std::vector<double> values;
    for (int i = n; i > 0; --i) values.push_back(i);
    return detail::median_interval(values);
  };
  CHECK(ranks(12) == Interval<double>{3, 10});
  CHECK(ranks(100) == Interval<double>{40, 61});
  CHECK(detail::student_t99(5) == Approx(4.032).epsilon(1e-3));
  CHECK(detail::student_t99(30) == Approx(2.750).epsilon(1e-3));
  CHECK(detail::centre_interval({1, 2, 3}).high == Approx(2 + 9.925 / std::sqrt(3)));
  CHECK(detail::centre_interval({1, 1, 1, 1, 1, 1, 1, 99}).high == 1);
}

TEST_CASE("a profile's bandwidth is unknown without bytes") {
  Profile profile{.kernel_time = 2s, .peak_bandwidth = 100};
  CHECK_FALSE(profile.bandwidth());
  profile.input_bytes = 60;
  profile.output_bytes = 40;
  CHECK(profile.bandwidth() == 50);
  CHECK(profile.share_of_peak() == 0.5);
}

TEST_CASE("sampling says why it stopped") {
  Noise noise;
  const Measurement quiet = Machine{[](std::size_t) { return 5us; }}.run();
  CHECK(quiet.stop == Stop::tight);
  CHECK(quiet.samples.size() == 12);

  const auto two_steps = [](std::size_t n) { return n % 2 == 0 ? 1312ns : 1344ns; };
  CHECK(Machine{two_steps}.run({}, 32ns).stop == Stop::tight);
  CHECK(Machine{two_steps}.run().stop == Stop::no_progress);

  const auto noisy = [&](std::size_t) { return 10ms * (1 + 0.2 * noise()); };
  Machine machine{noisy};
  CHECK(machine.run().stop == Stop::budget);
  CHECK(machine.time.count() == Approx(0.5).scale(0).epsilon(0.1));
  CHECK(Machine{noisy}.run({.max_samples = 3}).samples.size() == 3);
  CHECK(Machine{noisy}.run({.max_samples = 20}).stop == Stop::max_samples);
  CHECK(Machine{noisy}.run({.budget = 0s, .min_samples = 70}).samples.size() == 70);
  CHECK(Machine{[](std::size_t) { return 2s; }}.run().samples.size() == 5);
}

TEST_CASE("warm-up lasts until the times are stable") {
  const auto settling = [](std::size_t n) { return 10us + 30us * std::exp(-double(n) / 20); };
  const Measurement m = Machine{settling}.run();
  CHECK(m.median().count() == Approx(10e-6).scale(0).epsilon(0.1));
  CHECK(m.warnings.empty());
  CHECK(Machine{[](std::size_t n) { return n < 8 ? 9us : 5us; }}.run().median() == 5us);
  CHECK(Machine{settling}.run({.warm_up = false}).samples.front() == 40us);

  const auto endless = [](std::size_t n) { return 60ms * std::pow(0.9, double(n)); };
  CHECK(Machine{endless}.run({.budget = 0.4s, .min_samples = 12}).warnings.size() == 1);
}

TEST_CASE("throttled samples are taken again, but not for ever") {
  Machine recovers{[](std::size_t n) { return n < 12 ? 9us : 5us; },
                   [](std::size_t n) { return n <= 12 && n > 1 ? 1000 : 1980; }};
  const Measurement m = recovers.run();
  CHECK(m.quantile(1) == 5us);
  CHECK(m.clock_mhz == 1980);
  CHECK(m.warnings.empty());

  Machine stuck{[](std::size_t) { return 9us; }, [](std::size_t) { return 1000; }};
  const Measurement slow = stuck.run();
  CHECK(slow.median() == 9us);
  CHECK(slow.warnings.size() == 1);
  CHECK(stuck.calls <= 48);
}

TEST_CASE("measure checks the options and the timer's answer") {
  const auto count = [calls = std::make_unique<int>()]() { return ++*calls; };  // Not copyable.
  const Measurement m = measure<ConstantTimer>(count);
  CHECK(m.timer == "constant");
  CHECK(m.median() == 3us);
  CHECK(count() == 1 + 12 + 1);
  CHECK(measure<ConstantTimer>(count, {.cache = Cache::cold}).warnings.size() == 1);
  CHECK(measure<ConstantTimer>([] { throw Skipped("why"); }).reason == "why");
  CHECK_THROWS_AS(measure<ConstantTimer>([] { throw InputError("the user's"); }), InputError);
  CHECK_THROWS_AS(measure<ConstantTimer>(count, {.budget = -1s}), InputError);
  CHECK_THROWS_AS(measure<ConstantTimer>(count, {.max_samples = 0}), InputError);
  CHECK(compare<ConstantTimer>(count, count).comparisons[1].value().verdict == Verdict::same);
  const MeasureOptions exactly{.min_samples = 100, .max_samples = 100};
  CHECK(compare<ConstantTimer>(count, count, {}, exactly).measurements[0].samples.size() == 100);

  using Samples = std::vector<Seconds>;
  const Seconds nan{std::numeric_limits<double>::quiet_NaN()};
  for (const Samples& samples : {Samples{}, Samples{1s, -1s}, Samples{nan}}) {
    const auto time = [&](const auto&, const auto&) { return Measurement{.samples = samples}; };
    CHECK_THROWS_AS(detail::run_timer("bad", time, Workload([] {}), {}), TimerError);
  }
}

namespace {

template <bool HasRecords>
struct SilentTimer {
  static constexpr std::string_view name = "cupti-like";
  static Measurement time(const Workload& /*unused*/, const MeasureOptions& /*unused*/) {
    return {.samples = {1us}, .kernels = std::vector<KernelProfile>(HasRecords ? 1 : 0)};
  }
};

template <bool Kernels>
struct DeclaringTimer : SilentTimer<!Kernels> {
  static constexpr bool times_kernels = Kernels;
};

}  // namespace

TEST_CASE("a timer says whether it times kernels, and its name does not") {
  const auto nothing = [] {};
  CHECK(measure<DeclaringTimer<true>>(nothing).kernel_time == true);
  CHECK(measure<DeclaringTimer<false>>(nothing).kernel_time == false);
  CHECK(measure<SilentTimer<true>>(nothing).kernel_time == true);
  CHECK(measure<SilentTimer<false>>(nothing).kernel_time == false);
  CHECK(compare<DeclaringTimer<true>>(nothing, nothing).measurements[1].kernel_time == true);
}

TEST_CASE("a user's timer is prepared before every call") {
  int prepared = 0;
  const auto burn = [] {
    for (const std::clock_t start = std::clock(); std::clock() - start < CLOCKS_PER_SEC / 500;) {
    }
  };
  const Measurement m = measure<CpuTimeTimer>(Workload(burn, [&] { ++prepared; }), {.budget = 0s});
  CHECK(m.quantile(0) >= 2ms);
  CHECK(prepared == 1 + 5);
}

TEST_CASE("a verdict must hold for the whole interval") {
  const auto verdict = [](Seconds low, Seconds high, Tolerance tolerance = {}) {
    const Measurement candidate{.samples = {low, (low + high) / 2, high}};
    return compare(Measurement{.samples = {100us, 100us, 100us}}, candidate, tolerance).verdict;
  };
  CHECK(verdict(95us, 105us) == Verdict::same);
  CHECK(verdict(112us, 150us) == Verdict::slower);
  CHECK(verdict(50us, 89us) == Verdict::faster);
  CHECK(verdict(105us, 150us) == Verdict::inconclusive);
  CHECK(verdict(50us, 150us) == Verdict::inconclusive);
  CHECK(verdict(112us, 150us, {.atol = 60us}) == Verdict::same);
  CHECK_THROWS_AS(verdict(1us, 2us, {.rtol = -1}), InputError);
  CHECK(compare(Measurement{.samples = {1s}}, Measurement{.samples = {9s}}).verdict ==
        Verdict::inconclusive);
  CHECK(std::isfinite(compare(Measurement{.samples = {0s}}, Measurement{.samples = {1s}}).ratio));
  CHECK_FALSE(differs(9s, 10s, {}));
}

TEST_CASE("on a drifting machine with outliers, false alarms are rare and 5% is caught") {
  Noise noise;
  double mood = 0;
  Machine machine{[&](std::size_t) {
    mood = 0.995 * mood + 0.005 * noise();
    return 1ms * std::exp(mood + 0.03 * noise()) * (noise.uniform() < 0.03 ? 3 : 1);
  }};
  std::map<Verdict, int> itself;
  std::map<Verdict, int> slowed;
  for (int i = 0; i < 200; ++i) {
    ++itself[machine.race({1, 1}, {0.02}).comparisons[1].value().verdict];
    const Comparison c = machine.race({1, 1.05}, {0.02}).comparisons[1].value();
    ++slowed[c.verdict];
    CHECK((c.ratio_low <= c.ratio && c.ratio <= c.ratio_high));
  }
  CHECK(itself[Verdict::faster] + itself[Verdict::slower] <= 2);
  CHECK(slowed[Verdict::slower] >= 190);
}

TEST_CASE("long calls that hardly vary take fewer samples, and their verdicts are as sure") {
  Noise noise;
  double spread = 0.01;
  double mood = 0;
  Machine machine{[&](std::size_t) {
    mood = 0.995 * mood + 0.002 * noise();
    return 3ms * std::exp(mood + spread * noise()) * (noise.uniform() < 0.03 ? 3 : 1);
  }};
  const auto tally = [&](double scale, Verdict wanted) {
    machine.calls = 0;
    int found = 0;
    for (int i = 0; i < 200; ++i) {
      const Verdict verdict = machine.race({1, scale}, {}).comparisons[1].value().verdict;
      CHECK((verdict == wanted || verdict == Verdict::inconclusive));
      found += verdict == wanted ? 1 : 0;
    }
    return found;
  };
  CHECK(tally(1.2, Verdict::slower) >= 198);
  CHECK(tally(1, Verdict::same) >= 198);
  const std::size_t steady_calls = machine.calls;
  spread = 0.08;
  CHECK(tally(1, Verdict::same) >= 198);
  CHECK(steady_calls < machine.calls * 2 / 3);
}

TEST_CASE("on a machine with two speeds, both medians are taken at the same one") {
  Noise noise;
  bool slow = false;
  Machine machine{[&](std::size_t) {
    if (noise.uniform() < 1.0 / 40) slow = !slow;
    return (slow ? 600us : 400us) * (1 + 0.01 * noise());
  }};
  for (int i = 0; i < 200; ++i) {
    const Interleaved found = machine.race({1, 1.1}, {.rtol = 0.05});
    const Comparison comparison = found.comparisons[1].value();
    CHECK(comparison.verdict == Verdict::slower);
    CHECK(comparison.ratio == doctest::Approx(1.1).epsilon(0.025));
    CHECK(comparison.ratio == found.measurements[1].median() / found.measurements[0].median());
  }
}

TEST_CASE("an interval covers the true centre about 99 times in 100") {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::normal_distribution<double> normal;
  for (const std::size_t count : {5U, 12U, 30U, 50U}) {
    int missed = 0;
    std::vector<double> values(count);
    for (int i = 0; i < 10'000; ++i) {
      for (double& value : values) value = normal(random);
      const auto [low, high] = detail::centre_interval(values);
      missed += low > 0 || high < 0 ? 1 : 0;
    }
    CHECK_MESSAGE(missed < 160, count);
  }
}

TEST_CASE("new pairs of processes tell a small change from noise and from their own differences") {
  Noise noise;
  double within = 0.6;
  double between = 0;
  SUBCASE("a busy machine") {}
  SUBCASE("processes that differ") {
    within = 0.05;
    between = 0.03;
  }
  Machine machine{[&](std::size_t) { return 5ms * (1 + within * noise.uniform()); }};
  constexpr Tolerance tolerance{.rtol = 0.05};
  int pairs = 0;
  const auto count_slower = [&](double scale, bool renews) {
    const auto another = [&] {
      ++pairs;
      return machine.race({1, scale * (1 + between * noise())}, tolerance, 5s);
    };
    int found = pairs = 0;
    for (int i = 0; i < 200; ++i) {
      Interleaved times = another();
      if (renews)
        times = detail::over_pairs(times, another, tolerance, 120s, [&] { return machine.time; });
      found += times.comparisons[1].value().verdict == Verdict::slower ? 1 : 0;
    }
    return found;
  };
  CHECK(count_slower(1.1, false) < 190);
  CHECK(count_slower(1.1, true) >= 190);
  CHECK(count_slower(1, true) <= 2);
  CHECK(pairs < 200 * 1.5);
  CHECK(count_slower(4, true) == 200);
  CHECK(pairs == 200);
}

TEST_CASE("a small change is found among calls that wait whole time slices for a core") {
  Noise noise;
  Seconds time{};
  bool keeps_all = false;
  const auto side = [&](double scale) {
    return [&, scale](const MeasureOptions&) {
      Measurement round;
      Seconds waited{};
      for (int i = 0; i < 3; ++i) {
        const Seconds wait = noise.uniform() < 0.5 ? 4ms : 0ms;
        waited += wait;
        round.samples.emplace_back(3.5ms * scale * (1 + 0.08 * noise()) + wait);
      }
      const Seconds elapsed = 3 * detail::mean(round.samples);
      if (!keeps_all) detail::keep_least_disturbed(round, waited / elapsed);
      time += 2 * elapsed;
      return round;
    };
  };
  const auto count_slower = [&](double scale) {
    constexpr Tolerance tolerance{.rtol = 0.05};
    const auto clock = [&] { return time; };
    const auto another = [&] {
      return detail::interleave({side(1), side(scale)}, {}, tolerance, clock, 5s);
    };
    int found = 0;
    for (int i = 0; i < 100; ++i) {
      const Interleaved times = detail::over_pairs(another(), another, tolerance, 120s, clock);
      found += times.comparisons[1].value().verdict == Verdict::slower ? 1 : 0;
    }
    return found;
  };
  CHECK(count_slower(1.1) >= 95);
  CHECK(count_slower(1) <= 1);
  keeps_all = true;
  CHECK(count_slower(1.1) < 50);
}

TEST_CASE("slow calls that waiting does not explain still count on a busy machine") {
  Measurement round;
  round.samples = {20ms, 2ms, 20ms};
  detail::keep_least_disturbed(round, 0.5);
  CHECK(round.samples.size() == 3);
  round.samples = {8ms, 4ms, 8ms};
  detail::keep_least_disturbed(round, 0.4);
  CHECK(round.samples == std::vector<Seconds>{4ms});
}

TEST_CASE("more threads than cores find the cores short") {
  CHECK(detail::are_cores_short(2 * static_cast<int>(std::thread::hardware_concurrency())));
}

TEST_CASE("two disturbed pairs of processes do not decide the size of a change") {
  Machine machine{[](std::size_t) { return Seconds(5ms); }};
  int pairs = 0;
  const auto another = [&] {
    if (++pairs > 2) return machine.race({1, 1.1}, {.rtol = 0.05});
    Interleaved disturbed = machine.race({1, 2}, {});
    disturbed.comparisons[1] = Comparison{2, 1.1, 2, Verdict::slower};
    return disturbed;
  };
  const Interleaved times = detail::over_pairs(another(), another, {.rtol = 0.05}, 120s);
  const Comparison found = times.comparisons[1].value();
  CHECK(found.verdict == Verdict::slower);
  CHECK(found.ratio == Approx(1.1));
}

TEST_CASE("on a busy machine, the cores that a process keeps do not pass for a change") {
  Noise noise;
  Machine machine{[](std::size_t) { return Seconds(5ms); }};
  bool is_busy = true;
  const auto count_slower = [&](double scale) {
    const auto luck = [&] { return noise.uniform() < 0.5 ? 1 : 1.4; };
    const auto another = [&] {
      Interleaved times = machine.race({luck(), scale * luck()}, {});
      if (is_busy) std::ranges::for_each(times.measurements, detail::ContentionWatch::warn);
      return times;
    };
    int found = 0;
    for (int i = 0; i < 200; ++i) {
      const Interleaved times = detail::over_pairs(another(), another, {}, 120s);
      found += times.comparisons[1].value().verdict == Verdict::slower ? 1 : 0;
    }
    return found;
  };
  CHECK(count_slower(1) <= 2);
  CHECK(count_slower(2) == 200);
  is_busy = false;
  CHECK(count_slower(1) > 30);
}

TEST_CASE("pairs that stay open seldom suggest a change in the same code") {
  Noise noise;
  Machine machine{[](std::size_t) { return Seconds(5ms); }};
  const auto another = [&] {
    Interleaved times = machine.race({1, std::exp(0.2 * noise())}, {});
    std::ranges::for_each(times.measurements, detail::ContentionWatch::warn);
    return times;
  };
  int suggested = 0;
  for (int i = 0; i < 400; ++i) {
    const Comparison found = detail::over_pairs(another(), another, {}, 0s).comparisons[1].value();
    suggested += found.verdict == Verdict::inconclusive && found.ratio_low > 1 ? 1 : 0;
  }
  CHECK(suggested <= 4);
}

TEST_CASE("pairs of processes end with a failure, and when the time is up") {
  Machine machine{[](std::size_t) { return Seconds(5ms); }};
  int pairs = 0;
  const auto at_odds = [&] { return machine.race({1, ++pairs % 2 == 0 ? 1.07 : 1.15}, {}); };
  const auto over = [&](const std::function<Interleaved()>& another, Seconds patience) {
    pairs = 0;
    return detail::over_pairs(at_odds(), another, {}, patience, [&] { return machine.time; });
  };
  CHECK(over(at_odds, 120s).comparisons[1].value().verdict == Verdict::inconclusive);
  CHECK(pairs == 20);
  over(at_odds, 0s);
  CHECK(pairs == 2);
  const auto broken = [] { return Interleaved{{{}, Measurement::failed("broke")}, {{}, {}}}; };
  CHECK(over(broken, 120s).measurements[1].reason == "broke");
}

TEST_CASE("a comparison does not end while a candidate is still getting quicker") {
  int round = 0;
  const auto steady = [](const MeasureOptions&) { return Measurement{.samples = {1s}}; };
  const auto warming = [&](const MeasureOptions&) {
    return Measurement{.samples = {++round <= 3 ? 4s : 2s}};
  };
  const auto result = detail::interleave({steady, warming}, {}, {});
  CHECK(result.comparisons[1].value().ratio == 2);
}

TEST_CASE("rounds rotate, and a candidate that fails drops out") {
  std::string order;
  const auto candidate = [&](char name, Seconds time, std::size_t fails_from = 99) {
    return [&order, name, time, fails_from](const MeasureOptions&) {
      order += name;
      if (order.size() >= fails_from) return Measurement::failed("broke");
      return Measurement{.samples = {time}, .warnings = {"once"}, .peak_bytes = std::ssize(order)};
    };
  };
  const auto result =
      detail::interleave({candidate('a', 2s), candidate('b', 2s, 4), candidate('c', 1s)}, {}, {});
  CHECK(order == "abcbcacaacca");
  CHECK(result.measurements[1].reason == "broke");
  CHECK_FALSE(result.comparisons[0]);
  CHECK_FALSE(result.comparisons[1]);
  CHECK(result.comparisons[2].value().ratio == 0.5);
  CHECK(result.comparisons[2].value().verdict == Verdict::faster);
  CHECK(result.measurements[0].stop == Stop::decided);
  CHECK(result.measurements[0].warnings.size() == 1);
  CHECK(result.measurements[0].peak_bytes == 12);

  const auto orphan = detail::interleave({candidate('a', 2s, 0), candidate('b', 1s)}, {}, {});
  CHECK(orphan.measurements[1].median() == 1s);
  CHECK_FALSE(orphan.comparisons[1]);
  CHECK(detail::interleave({candidate('a', 2s, 0), candidate('b', 1s, 0)}, {}, {})
            .measurements.size() == 2);
  CHECK(detail::interleave({candidate('a', 2s)}, {}, {}).measurements.at(0).ok());
}

TEST_CASE("slow calls are compared in five calls each") {
  Machine machine{[](std::size_t n) { return 1s + 10ms * double(n % 3); }};
  CHECK(machine.race({1, 1.5}, {}).comparisons[1].value().verdict == Verdict::slower);
  CHECK(machine.calls == 10);
}
