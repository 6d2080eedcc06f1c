#include <gtest/gtest.h>

#include "gate/config/config_reader.hpp"
#include "tests/support/reports.hpp"

namespace kernel_gate {
namespace {

Runner runner_from(const std::string& definition) {
  return parse_config("runners:\n  h100: " + definition, "file").runners.at(0);
}

Labels labels_from(const std::string& text) {
  return parse_config("requires: " + text, "file").scope.needs.value();
}

TEST(Runner, SpeltOutItMeansTheSame) {
  const Runner runner = runner_from(
      R"({ssh: "ssh://me@login:22/", Slurm: {partition: gpu, cpus: 8, options: "--comment='a b' --mem 4G"},)"
      R"( setup: ["cd 'a b'", "x=\"é\" # why"], python: ~/env, nodes: 3, price: $2.50/h, queue-timeout: 5 min,)"
      R"( labels: {GPU: H100 PCIe, memory: 80 GB, compute capability: sm_86, tags: "nvlink, west"}})");
  const Runner again = find_runner(spell_out(runner), {}).value();
  for (const Runner& each : {runner, again}) {
    EXPECT_EQ(std::tie(each.name, each.hosts.at(0), each.python->value),
              std::tuple("h100", "me@login:22", "~/env"));
    EXPECT_EQ(each.slurm->options, (std::vector<std::string>{"--comment=a b", "--mem", "4G"}));
    EXPECT_EQ(each.setup, "{ cd 'a b'\n} && { x=\"é\" # why\n}");
    EXPECT_EQ(each.labels, (Labels{{"H100 PCIe"}, 80'000'000'000, 8.6, {"nvlink", "west"}}));
    EXPECT_EQ(std::tuple(each.nodes, each.slurm->cpus, each.price_an_hour, each.queue_timeout),
              std::tuple(3, 8, 2.5, 300));
  }
  EXPECT_TRUE(find_runner(spell_out(runner_from("{slurm: yes}")), {})->slurm);
}

TEST(Runner, AWrongOneIsRefusedWithItsLine) {
  for (const auto& [definition, cause] : {std::pair{"{price: 2}", "needs 'ssh: HOST'"},
                                          {"{ssh: '$(id)'}", "is no host"},
                                          {"{ssh: me@-x}", "is no host"},
                                          {"{ssh: 'me:secret@box'}", "no password"},
                                          {"{ssh: [a, a]}", "is repeated"},
                                          {"{ssh: [a, b], slurm: true}", "one login node"},
                                          {"{slurm: {queue: gpu}}", "unknown key 'queue'"},
                                          {"{ssh: a, nodes: 1000}", "from 1 to 256"}}) {
    const std::string text = definition;
    const std::string error = usage_error_of([&] { runner_from(text); });
    EXPECT_TRUE(error.starts_with("file:2") && contains(error, cause)) << error;
  }
}

TEST(Labels, NeedsAreHeldAgainstWholeWordsAndLeastValues) {
  const Labels a100{{"NVIDIA A100-SXM4-40GB"}, 42'300'000'000, 8.0, {"nvlink"}};
  for (const char* met :
       {"a100", "[A100, nvlink]", "{gpu: [H100, a100]}", "{memory: 40GiB}", "{compute_capability: 80}"})
    EXPECT_EQ(find_unmet(labels_from(met), a100, Unsaid::is_absent), std::nullopt) << met;
  for (const char* unmet :
       {"a10", "[A100, west]", "{gpu: A10}", "{memory: 48GB}", "{compute_capability: '>= 8.6'}"}) {
    EXPECT_NE(find_unmet(labels_from(unmet), a100, Unsaid::may_be_there), std::nullopt) << unmet;
    EXPECT_NE(find_unmet(labels_from(unmet), {}, Unsaid::is_absent), std::nullopt) << unmet;
    EXPECT_EQ(find_unmet(labels_from(unmet), {}, Unsaid::may_be_there), std::nullopt) << unmet;
  }
}

}  // namespace
}  // namespace kernel_gate
