#include "gate/system/path_pattern.hpp"

#include <gtest/gtest.h>

#include <random>
#include <regex>

namespace kernel_gate {
namespace {

TEST(PathPattern, MatchesFilesAndTheFoldersThatHoldThem) {
  for (const char* pattern : {"src", "src/**", "src/*/k.cu", "**/k.cu", "**.cu", "src/**/ops/?.c[ux]", "."})
    EXPECT_TRUE(matches_path(pattern, "src/ops/k.cu")) << pattern;
  for (const char* pattern : {"sr", "ops", "*.cu", "src/*.cu", "src/ops/k.cu/x", "**/k.c"})
    EXPECT_FALSE(matches_path(pattern, "src/ops/k.cu")) << pattern;
}

TEST(PathPattern, AgreesWithARegularExpression) {
  const std::array<std::pair<std::string, std::string>, 5> parts{
      {{"a", "a/"}, {"ab", "ab/"}, {"*", "[^/]*/"}, {"?b", "[^/]b/"}, {"**", "(.*/)?"}}};
  std::mt19937 random(1);
  for (int trial = 0; trial < 1000; ++trial) {
    std::string pattern;
    std::string expression;
    std::string file;
    for (auto count = 1 + random() % 4; count > 0; --count) {
      const auto& [part, translation] = parts.at(random() % parts.size());
      pattern += part + "/";
      expression += translation;
    }
    for (auto count = 1 + random() % 4; count > 0; --count) file += parts.at(random() % 2).first + "/";
    ASSERT_EQ(matches_path(pattern, file), std::regex_match(file, std::regex(expression + ".*")))
        << pattern << " " << file;
  }
}

}  // namespace
}  // namespace kernel_gate
