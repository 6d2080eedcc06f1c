#include "gate/config/suite.hpp"

#include <gtest/gtest.h>

#include <random>

#include "gate/config/config_reader.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

WorkloadEntry entry_of(const std::string& yaml) {
  return parse_config("workloads:\n  - " + yaml + "\n", "file").workloads.at(0);
}

TEST(Suite, QuotedWordsComeBackAsTheyWere) {
  std::mt19937 random(1);
  const std::string letters = "ab -'\"\\$|;=";
  for (int trial = 0; trial < 500; ++trial) {
    std::vector<std::string> words{"pytest"};
    std::string text = "pytest";
    for (int count = 0; count < 3; ++count) {
      std::string& word = words.emplace_back(random() % 5, ' ');
      for (char& letter : word) letter = letters[random() % letters.size()];
      text += " " + shell_word(word);
    }
    EXPECT_EQ(split_command({.kind = Node::Kind::scalar, .text = text}), words) << text;
  }
}

TEST(Suite, ACommandMayBeTypedInSeveralWays) {
  const WorkloadEntry plain = entry_of("command: pytest bench -k 'a or b'");
  for (const char* typed : {"python -m pytest bench -k \"a or b\"", "command: [py.test, bench, -k, a or b]",
                            "command: |\n      python3 -u -m pytest \\\n        bench -k a\\ or\\ b"})
    EXPECT_EQ(entry_of(typed).suite, plain.suite) << typed;

  const WorkloadEntry script = entry_of("{command: MODE=fast python ../run.py -n 2, directory: bench/gpu}");
  EXPECT_EQ(script.path.value, "bench/run.py");
  EXPECT_EQ(script.suite->variant(), "MODE=fast -n 2");
}

TEST(Suite, WhatCannotBeRunIsRefused) {
  for (const char* typed :
       {"command: make bench", "command: python", "command: python -c pass", "command: pytest 'a",
        "command: python a.py | tee log", "command: python ../a.py", "{command: pytest, dtypes: float16}",
        "{path: a.py, directory: b}", "{command: pytest, timers: [common.py]}"})
    EXPECT_THROW(entry_of(typed), UsageError) << typed;
}

TEST(Suite, AnEntryCoversTheFilesThatItMayRun) {
  EXPECT_TRUE(entry_of("pytest -q bench/").covers("bench/gpu/test_a.py"));
  EXPECT_TRUE(entry_of("pytest bench/test_a.py::test_b").covers("bench/test_a.py"));
  EXPECT_TRUE(entry_of("pytest -k attention").covers("tests/test_a.py"));
  EXPECT_FALSE(entry_of("pytest bench -k attention").covers("tests/test_a.py"));
  EXPECT_TRUE(entry_of("python -m bench.gpu").covers("src/bench/gpu/__main__.py"));
  EXPECT_FALSE(entry_of("python a.py").covers("b.py"));
}

}  // namespace
}  // namespace kernel_gate
