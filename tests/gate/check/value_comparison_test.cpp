#include "gate/check/value_comparison.hpp"

#include <cmath>

#include "gate/check/elements.hpp"
#include "tests/support/reports.hpp"
#include "tests/support/values.hpp"

namespace kernel_gate {
namespace {

bool differ(const std::vector<float>& base, const std::vector<float>& head, const Tolerance& tolerance = {}) {
  return find_difference(view(base), view(head), tolerance).has_value();
}

TEST(ValueComparison, AtAnyScaleRoundingPassesAndMistakesFail) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    const float scale = std::pow(10.0F, std::uniform_real_distribution(-20.0F, 20.0F)(random));
    std::vector<float> base(32 + random() % 500);
    for (float& element : base) element = scale * std::normal_distribution<float>()(random);
    std::vector<float> rounded = base;
    for (float& element : rounded) element += 2e-6F * scale * std::normal_distribution<float>()(random);
    EXPECT_FALSE(differ(base, rounded));
    EXPECT_TRUE(differ(base, std::vector<float>(base.size())));
    for (const float error : {0.01F * scale, NAN, INFINITY}) {
      std::vector<float> wrong = rounded;
      wrong[random() % wrong.size()] += error;
      EXPECT_TRUE(differ(base, wrong));
    }
  }
}

TEST(ValueComparison, OneWrongElementIsFoundAnywhereInALongValue) {
  const std::vector<float> base((std::size_t{1} << 21U) + 700, 1);
  for (const std::size_t index :
       {std::size_t{511}, std::size_t{512}, base.size() - 701, base.size() - 700, base.size() - 1}) {
    std::vector<float> head = base;
    head[0] = 1.5;
    head[index] = 2;
    const std::string found = find_difference(view(base), view(head), {}).value_or("");
    EXPECT_TRUE(contains(found, "differs in 2 of") && contains(found, "[" + std::to_string(index) + "]"))
        << found;
  }
}

TEST(ValueComparison, TheTailOfHonestErrorsMayCrossTheLimitAndAnOutlierMayNot) {
  // In roundings, of which the worst element may have 12.
  const auto differs_with = [](float tail, std::size_t in_tail, float worst) {
    const std::vector<float> base(10'000, 1);
    std::vector<float> head = base;
    for (std::size_t index = 0; index < in_tail; ++index)
      head[index] += (index % 2 == 0 ? 2e-5F : -2e-5F) * tail;
    head.back() += 2e-5F * worst;
    return differ(base, head);
  };
  EXPECT_FALSE(differs_with(6, 20, 15));
  EXPECT_TRUE(differs_with(6, 20, 20));
  EXPECT_TRUE(differs_with(1, 20, 15));
  EXPECT_TRUE(differs_with(11, 3, 15));
  EXPECT_TRUE(differs_with(15, 20, 15));
}

TEST(ValueComparison, SizesAreMeasuredWhereTheirSquaresDoNotFitADouble) {
  for (const double size : {1e-200, 1.0, 1e200})
    EXPECT_NEAR(typical_size(view(std::vector{size, -size, 0.0, 0.0}, Storage::float64)) / size,
                std::sqrt(0.5), 1e-9);
}

TEST(ValueComparison, ZerosDoNotTightenTheToleranceOfTheOtherElements) {
  std::mt19937 random(3);
  std::vector<float> base(100'000);
  std::vector<float> head = base;
  for (std::size_t index = 0; index < 100; ++index) {
    base[index] = std::normal_distribution<float>()(random);
    head[index] = base[index] + 3e-5F * std::normal_distribution<float>()(random);
  }
  EXPECT_FALSE(differ(base, head));
  head.back() = 1e-3F;
  EXPECT_TRUE(differ(base, head));
}

TEST(ValueComparison, ALittleInEachOfManyZerosFails) {
  std::vector<float> base(32'000);
  std::vector<float> head(base.size(), 0.005F);
  base[7] = head[7] = 1;
  EXPECT_TRUE(differ(base, head, {.row_dtype = Storage::bfloat16}));
}

TEST(ValueComparison, ABiasFailsWhereNoiseOfItsSizePasses) {
  std::mt19937 random(2);
  const Tolerance coarse{.row_dtype = Storage::bfloat16};
  const Leeway noisy{.own = {.typical = 0.005, .worst = 0.02}};
  for (int trial = 0; trial < 50; ++trial) {
    std::vector<float> base(300 + random() % 3000);
    for (float& element : base)
      element = std::normal_distribution<float>(static_cast<float>(trial % 2))(random);
    std::vector<float> biased = base;
    std::vector<float> scattered = base;
    for (float& element : biased) element *= 1.02F;
    for (float& element : scattered) element *= random() % 2 == 0 ? 1.02F : 0.98F;
    EXPECT_TRUE(contains(find_difference(view(base), view(biased), coarse, noisy).value_or(""), "2% larger"));
    EXPECT_EQ(find_difference(view(base), view(scattered), coarse, noisy), std::nullopt);
  }
}

TEST(ValueComparison, NonFiniteElementsMustAgree) {
  EXPECT_FALSE(differ({NAN, -INFINITY, 0.0F}, {-NAN, -INFINITY, -0.0F}));
  EXPECT_TRUE(differ({NAN}, {1}));
  EXPECT_TRUE(differ({INFINITY}, {-INFINITY}));
}

TEST(ValueComparison, TheRowsDtypeAndTheSettingsSetTheTolerance) {
  EXPECT_TRUE(differ({1, 2}, {1.01F, 2}));
  EXPECT_FALSE(differ({1, 2}, {1.01F, 2}, {.row_dtype = Storage::bfloat16}));
  EXPECT_FALSE(differ({1, 2}, {1.01F, 2}, {.atol = 0.02}));
  EXPECT_TRUE(differ({1, 2}, {1.000001F, 2}, {.rtol = 0, .atol = 0}));
}

TEST(ValueComparison, NamesTheWorstElement) {
  const std::vector<float> base(6, 1);
  const std::vector<float> head{1, 2, 1, 1, 5, 1};
  Sides<Value> values{view(base), view(head)};
  values.base.shape = values.head.shape = {2, 3};
  EXPECT_EQ(find_difference(values.base, values.head, {}),
            "`result` differs in 2 of 6 elements; the worst, at [1, 1], is 1 at base and 5 at head");
}

TEST(Elements, DecodesHalfPrecision) {
  const std::vector<std::uint16_t> bits{0x3C00, 0xC000, 0x7BFF, 0x0001, 0x7C00, 0x7E00};
  const std::vector<double> expected{1, -2, 65504, 0x1p-24, HUGE_VAL};
  for (std::size_t index = 0; index < expected.size(); ++index)
    EXPECT_EQ(element_at(view(bits, Storage::float16), index), expected[index]);
  EXPECT_TRUE(std::isnan(element_at(view(bits, Storage::float16), 5)));
  EXPECT_EQ(element_at(view(bits, Storage::bfloat16), 0), 0x1p-7);
}

TEST(Values, RefusesAValueOutsideItsMemory) {
  EXPECT_THROW(Values(memory_file(), {{.shape = {1}}}), std::runtime_error);
  EXPECT_THROW(Values(memory_file(), {{.shape = {std::size_t{1} << 32U, std::size_t{1} << 32U}}}),
               std::runtime_error);
}

}  // namespace
}  // namespace kernel_gate
