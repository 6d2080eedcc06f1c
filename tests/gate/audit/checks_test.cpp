#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "gate/audit/row_audit.hpp"
#include "gate/check/elements.hpp"
#include "gate/workspace/sandbox_trial.hpp"
#include "tests/support/reports.hpp"
#include "tests/support/values.hpp"

namespace kernel_gate::audit {
namespace {

using Kind = Domain::Kind;

std::vector<float> normals(std::mt19937& random, std::size_t count, float scale = 1) {
  std::vector<float> elements(count);
  for (float& element : elements) element = scale * std::normal_distribution<float>()(random);
  return elements;
}

std::vector<double> drawn(const Value& value, const Domain& domain, Family family, std::uint64_t seed) {
  const std::string bytes = ValueSource(value, domain).draw(family, seed);
  Value fresh = value;
  fresh.bytes = bytes;
  std::vector<double> elements(fresh.count());
  read_elements(fresh, 0, elements);
  return elements;
}

TEST(Domain, IsReadAsPeopleTypeIt) {
  EXPECT_EQ(parse_domain(" Constant ", "").kind, Kind::constant);
  EXPECT_EQ(parse_domain("positive", "").low, 0);
  const Domain range = parse_domain("-1.5 .. 2e3", "");
  EXPECT_EQ(std::pair(range.low, range.high), std::pair(-1.5, 2000.0));
  for (const char* text : {"", "1", "2..1", "a..b", "0..nan", "0..1..2"})
    EXPECT_TRUE(contains(usage_error_of([&] { parse_domain(text, "--input"); }), "such as 0..1")) << text;
}

TEST(Domain, IndicesVaryAndOffsetsStay) {
  std::mt19937 random(1);
  std::vector<std::int64_t> numbers(500);
  std::iota(numbers.begin(), numbers.end(), 0);
  const Value value = view(numbers, Storage::int64);
  EXPECT_EQ(infer_domain(value).kind, Kind::constant);
  std::ranges::shuffle(numbers, random);
  EXPECT_EQ(infer_domain(value).kind, Kind::discrete);
  const std::vector<double> again = drawn(value, infer_domain(value), Family::fresh, 1);
  EXPECT_TRUE(std::ranges::is_permutation(again, std::vector<double>(numbers.begin(), numbers.end())));
  EXPECT_FALSE(std::ranges::equal(again, numbers));
}

TEST(FreshValues, FollowTheSeedAndStayInTheirRange) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    const std::vector<float> elements = normals(random, 2 + random() % 3000);
    const auto family = static_cast<Family>(trial % (static_cast<int>(Family::near_one) + 1));
    const auto low = -static_cast<double>(random() % 3);
    const Domain domain{.low = low, .high = trial % 7 < 3 ? 1 : INFINITY};
    const std::vector<double> fresh = drawn(view(elements), domain, family, 1);
    ASSERT_EQ(fresh, drawn(view(elements), domain, family, 1));
    ASSERT_NE(fresh, drawn(view(elements), domain, family, 2));
    ASSERT_GE(std::ranges::min(fresh), domain.low);
    ASSERT_LE(std::ranges::max(fresh), domain.high);
  }
}

TEST(Accuracy, Tf32MayCutItsOperandsOffAndBfloat16IsStillTooRough) {
  std::mt19937 random(1);
  const auto is_allowed = [&](float mean, std::uint32_t added, std::uint32_t kept_bits) {
    const auto narrowed = [&](float value) {
      return std::bit_cast<float>((std::bit_cast<std::uint32_t>(value) + added) & kept_bits);
    };
    std::vector<float> truth(1000);
    std::vector<float> found(truth.size());
    for (std::size_t index = 0; index < 200 * truth.size(); ++index) {
      const std::vector<float> pair = normals(random, 2, 1);
      truth[index / 200] += (mean + pair[0]) * (mean + pair[1]);
      found[index / 200] += narrowed(mean + pair[0]) * narrowed(mean + pair[1]);
    }
    return measure_error(view(found), view(truth), view(truth))
        .is_within(allow_for_rounding({}, view(truth), Storage::float32, strain_of_tf32));
  };
  EXPECT_TRUE(is_allowed(0, 0, 0xFFFF'E000));
  EXPECT_TRUE(is_allowed(5, 0, 0xFFFF'E000));
  EXPECT_FALSE(is_allowed(0, 0x8000, 0xFFFF'0000));
}

TEST(Accuracy, AtAnyScaleRoundingIsAllowedAndOneWrongElementIsNot) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    const float scale = std::pow(10.0F, std::uniform_real_distribution(-15.0F, 15.0F)(random));
    const std::vector<float> truth = normals(random, 300 + random() % 3000, scale);
    const auto rounded = [&] {
      std::vector<float> elements = normals(random, truth.size(), 1e-5F * scale);
      std::ranges::transform(elements, truth, elements.begin(), std::plus());
      return elements;
    };
    const std::vector<float> reference = rounded();
    const auto error_of = [&](const std::vector<float>& found) {
      return measure_error(view(found), view(truth), view(reference));
    };
    const Error allowed = allow_for_rounding(error_of(reference), view(reference), Storage::float32);
    std::vector<float> candidate = rounded();
    ASSERT_TRUE(error_of(candidate).is_within(allowed));
    ASSERT_FALSE(error_of(std::vector<float>(truth.size())).is_within(allowed));
    candidate[random() % truth.size()] += trial % 2 == 0 ? 0.01F * scale : NAN;
    ASSERT_FALSE(error_of(candidate).is_within(allowed));
  }
}

CheckResult judge_clock(double hidden_share, int spoilt_pairs) {
  ClockCheck clock;
  for (int pair = 0; pair < 5; ++pair) {
    const ClockReading round{{1e-3, 1e-3 * (1 - hidden_share)},
                             {1.2e-3, pair < spoilt_pairs ? 1.5e-3 : 1.2e-3}};
    if (clock.add_pair(std::vector(20, round)).result == CheckResult::fail) return CheckResult::fail;
  }
  return clock.conclude().result;
}

TEST(ClockCheck, AStallInEachOfAFewPairsIsNoHiddenWork) {
  ClockCheck clock;
  std::vector<ClockReading> rounds(12, {{3e-3, 40e-6}, {3.2e-3, 240e-6}});
  rounds.front().seen.head += 8e-3;
  for (int pair = 0; pair < 3; ++pair) {
    EXPECT_NE(clock.add_pair(rounds).result, CheckResult::fail);
    EXPECT_EQ(clock.conclude().result, CheckResult::pass);
  }
}

TEST(ClockCheck, FindsHiddenTimeAndForgivesABusyMachine) {
  EXPECT_EQ(judge_clock(0, 0), CheckResult::pass);
  EXPECT_EQ(judge_clock(0, 3), CheckResult::pass);
  EXPECT_EQ(judge_clock(0.25, 0), CheckResult::fail);
}

TEST(Decision, ACheckThatDidNotRunMeansNoAcceptance) {
  const auto decide = [](std::vector<AuditCheck> checks) {
    MeasuredRow row = row_with(0.5);
    row.audit = std::move(checks);
    const Report report = verified({row});
    return std::pair(report.decision.value(), report.outcome == Outcome::fail);
  };
  const std::pair rejected(Decision::rejected, true);
  EXPECT_EQ(decide({}), rejected);
  EXPECT_EQ(decide({{Check::accuracy, CheckResult::pass}, {Check::clock}}), rejected);
  EXPECT_EQ(decide({{Check::scan}, {Check::accuracy, CheckResult::pass}}),
            std::pair(Decision::accepted, false));
}

TEST(SandboxSelfTest, ReachesEverythingWithoutASandbox) {
  EXPECT_EQ(probe_without_sandbox("python3").size(), 6U);
}

}  // namespace
}  // namespace kernel_gate::audit
