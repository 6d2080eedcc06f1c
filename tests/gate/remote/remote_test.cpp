#include <gtest/gtest.h>

#include <random>

#include "gate/remote/scripts.hpp"
#include "gate/remote/wire.hpp"

namespace kernel_gate::remote {
namespace {

TEST(Wire, MessagesArriveWholeAmongNoiseHoweverTheBytesAreCut) {
  const std::vector<std::string> scraps{"\n",   "kernel-gate:", "piece 3\n", std::string(1, '\0'),
                                        "\xff", " 12",          "x"};
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<std::pair<Kind, std::string>> sent;
    std::string stream;
    std::string noise_sent;
    for (int index = 0; index < 8; ++index) {
      std::string body;
      for (auto count = random() % 12; count > 0; --count) body += scraps[random() % scraps.size()];
      sent.emplace_back(static_cast<Kind>(random() % Names<Kind>::all.size()), body);
      const std::string noise =
          std::vector<std::string>{"", "Welcome", "kernel-gate:nothing 4"}[random() % 3];
      noise_sent += noise.empty() ? "" : noise + "\n";
      stream += noise + frame(sent.back().first, body);
    }
    Unframer unframer;
    std::vector<std::pair<Kind, std::string>> received;
    std::string noise;
    for (std::size_t at = 0, length = 0; at < stream.size(); at += length) {
      length = 1 + random() % 40;
      unframer.feed(std::string_view(stream).substr(at, length));
      while (const auto message = unframer.next(noise)) received.emplace_back(message->kind, message->body);
    }
    EXPECT_EQ(received, sent);
    EXPECT_EQ(noise, noise_sent);
  }
}

using Options = std::vector<std::string>;

constexpr const char* mixed_cluster =
    "Welcome\npartition cpu* 2 (null)\npartition a100 64 gpu:a100:8(S:0-1)\npartition h100 96 gpu:8\n";

TEST(SrunOptions, RowsThatCanUseAGpuGetOneWhereverItIs) {
  EXPECT_EQ(choose_srun_options({}, {.uses_gpu = true}, mixed_cluster),
            (Options{"--cpus-per-task=4", "--partition=a100,h100", "--gres=gpu:1"}));
  EXPECT_EQ(choose_srun_options({}, {.uses_gpu = true}, "partition all* 8 gpu:2\npartition big 8 gpu:8\n"),
            (Options{"--cpus-per-task=4", "--gres=gpu:1"}));
  EXPECT_EQ(choose_srun_options({}, {.uses_gpu = true}, "partition all* 1 (null)\n"),
            Options{"--cpus-per-task=1"});
  EXPECT_EQ(choose_srun_options({}, {}, mixed_cluster), Options{"--cpus-per-task=2"});
}

TEST(SrunOptions, TheRunnersSettingsAndTheRowsThreadsCount) {
  const char* listed = "partition h100 96 gpu:8\n";
  EXPECT_EQ(choose_srun_options({"h100", "gpu:h100:1", "lab", 3, {"--qos=short"}}, {8, true}, listed),
            (Options{"--cpus-per-task=3", "--partition=h100", "--gres=gpu:h100:1", "--account=lab",
                     "--qos=short"}));
  EXPECT_EQ(choose_srun_options({.partition = "h100", .options = {"--gpus=1"}}, {16, true}, listed),
            (Options{"--cpus-per-task=16", "--partition=h100", "--gpus=1"}));
}

}  // namespace
}  // namespace kernel_gate::remote
