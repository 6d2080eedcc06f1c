#include <algorithm>
#include <random>

#include "gate/config/config_reader.hpp"
#include "gate/system/text.hpp"
#include "tests/support/reports.hpp"

namespace kernel_gate {
namespace {

/// One configuration, with each part spelled in one of the ways that people do.
std::string type_config(std::mt19937& random) {
  const auto any = [&](const std::vector<std::string>& spellings) {
    return spellings[random() % spellings.size()];
  };
  std::vector<std::string> entries{
      any({"band", "Band", "BAND", "\"band\""}) + ": " +
          any({"2.5%", "2.5 %", "2,5%", "0.025", "'2.5%'", "±2.5%", "“2.5%”", "2.5\u00A0%"}),
      any({"batch_sizes", "batch-sizes", "batch sizes", "batch_size"}) + ": " +
          any({"[1, 8]", "1,8", "\"1, 8\"", "1 8", "1; 8", "\n  - 1\n  - '8'", "[1.0, 8,]"}),
      any({"dtypes", "dtype"}) + ": " + any({"float16", "FLOAT16", "fp16", "[half]", "torch.float16"}),
      "budget: " + any({"90", "90s", "90 s", "1.5m", "1,5 min", "90000ms", "90 Seconds"}),
      "probability: " + any({"0.99", "99%", ".99", "0,99"}),
      "strict: " + any({"true", "True", "yes", "ON"}),
      "workloads: " + any({"k/a.py", "[./k/a.py]", "\n- path: k\\a.py", "\n    -   path:   'k//a.py'"})};
  std::ranges::shuffle(entries, random);
  std::string text = any({"", "\uFEFF"}) + any({"", "---\n", "# Settings\n\n"});
  for (const std::string& entry : entries) text += entry + any({"\n", "  \n", " # why\n", "\n\n", "\t\n"});
  return replace_all(text, "\n", any({"\n", "\r\n", "\r"}));
}

TEST(Typing, EverySpellingMeansTheSame) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 1000; ++trial) {
    const std::string text = type_config(random);
    SCOPED_TRACE(text);
    const Config config = parse_config(text, "f.yml");
    ASSERT_EQ(config.scope.settings.thresholds.band, 0.025);
    ASSERT_EQ(config.scope.settings.thresholds.probability, 0.99);
    ASSERT_EQ(config.scope.axes.batch_sizes, (std::vector<std::int64_t>{1, 8}));
    ASSERT_EQ(config.scope.axes.dtypes, std::vector<std::string>{"float16"});
    ASSERT_EQ(config.budget, 90);
    ASSERT_EQ(config.strict, true);
    ASSERT_EQ(config.workloads.at(0).path.value, "k/a.py");
  }
}

TEST(Typing, Utf16IsRead) {
  std::string text = "\xFF\xFE";
  for (const char letter : std::string("band: 3%\r\n")) text += {letter, '\0'};
  EXPECT_EQ(parse_config(text, "f.yml").scope.settings.thresholds.band, 0.03);
}

TEST(Typing, ADamagedFileIsReadOrRefusedWithItsName) {
  std::mt19937 random(2);
  const std::string damage("[]{}:,-&*!|>'\"%#?\n\t \\<\xFF\0", 25);
  for (int trial = 0; trial < 5000; ++trial) {
    std::string text = type_config(random);
    for (int hit = 0; hit < 3; ++hit) text[random() % text.size()] = damage[random() % damage.size()];
    const std::string error = usage_error_of([&] { parse_config(text, "f.yml"); });
    ASSERT_TRUE(error == "no error" || error.starts_with("f.yml:")) << error;
  }
}

}  // namespace
}  // namespace kernel_gate
