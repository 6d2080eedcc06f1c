#include "gate/audit/dimensions.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace kernel_gate::audit {
namespace {

std::set<std::size_t> sizes_of(const std::vector<InputForm>& forms, const std::string& path,
                               std::size_t axis) {
  std::set<std::size_t> sizes;
  for (const InputForm& form : forms) sizes.insert(form.shapes.at(path).at(axis));
  return sizes;
}

TEST(Dimensions, AProductGetsDistinctOddSizesAndLargerOnesOnEveryAxis) {
  const auto multiplies = [](const InputForm& form) {
    return form.shapes.at("a")[1] == form.shapes.at("b")[0];
  };
  std::mt19937 random(1);
  for (int trial = 0; trial < 100; ++trial) {
    const auto any = [&] { return std::size_t{16} << (random() % 3); };
    const std::size_t inner = any();
    const SizedInputs inputs{{{"a", {any(), inner}}, {"b", {inner, any()}}}};
    const std::vector<InputForm> forms = choose_sizes(inputs, multiplies);
    ASSERT_TRUE(std::ranges::all_of(forms, multiplies));
    const auto& first = forms.at(0).shapes;
    const std::set<std::size_t> odd{first.at("a")[0], first.at("a")[1], first.at("b")[1]};
    EXPECT_EQ(std::ranges::count_if(odd, [](std::size_t size) { return size % 2 == 1; }), 3);
    for (const auto& [path, axis] : {std::pair{"a", 0U}, {"a", 1U}, {"b", 1U}})
      EXPECT_GE(*sizes_of(forms, path, axis).rbegin(), 4099);
    EXPECT_TRUE(std::ranges::any_of(forms, [](const InputForm& form) {
      return form.shapes.at("a")[0] * form.shapes.at("a")[1] % 1024 == 1;
    }));
  }
}

TEST(Dimensions, WhatIsFixedOrCannotGrowIsRespected) {
  const SizedInputs inputs{.arrays = {{"triangle", {64, 64}, false}, {"x", {10, 32}}}, .fixed_sizes = {32}};
  const std::vector<InputForm> forms = choose_sizes(inputs, [](const InputForm&) { return true; });
  EXPECT_EQ(sizes_of(forms, "x", 1), std::set<std::size_t>{32});
  EXPECT_LT(*sizes_of(forms, "triangle", 0).rbegin(), 64);
  for (const InputForm& form : forms) EXPECT_EQ(form.shapes.at("triangle")[0], form.shapes.at("triangle")[1]);
}

TEST(Dimensions, AnAxisThatTakesOnlyMultiplesIsDoubled) {
  const auto has_heads = [](const InputForm& form) { return form.shapes.at("x")[0] % 8 == 0; };
  EXPECT_EQ(sizes_of(choose_sizes({{{"x", {64}}}}, has_heads), "x", 0), std::set<std::size_t>{128});
}

TEST(Dimensions, GigabytesAreScaledDownFirst) {
  std::size_t most = 0;
  const SizedInputs inputs{{{"x", {4096, 393216}}}, std::vector<SizedArray>{}};
  const auto forms = choose_sizes(inputs, [&](const InputForm& form) {
    most = std::max(most, form.shapes.at("x")[0] * form.shapes.at("x")[1]);
    return true;
  });
  EXPECT_LE(most, std::size_t{1} << 24U);
  EXPECT_EQ(forms.at(0).sizes.at(393216), forms.at(0).shapes.at("x")[1]);
}

}  // namespace
}  // namespace kernel_gate::audit
