// Replies, markers, rewrites and parameters.
#include <fmt/format.h>

#include <random>

#include "gate/optimize/markers.hpp"
#include "gate/optimize/parameters.hpp"
#include "gate/optimize/reply.hpp"
#include "gate/optimize/rewrite.hpp"
#include "tests/support/reports.hpp"

namespace kernel_gate::optimize {
namespace {

using Texts = std::vector<std::string>;

std::string jumble(std::mt19937& random, const Texts& pieces) {
  std::string text;
  for (auto count = random() % 16; count > 0; --count) text += pieces[random() % pieces.size()];
  return text;
}

std::string rewritten(const std::string& parent, const std::string& reply, bool is_workload = false) {
  try {
    return make_rewrite({"k.py", is_workload}, parent, read_reply(reply, Fences::optional).code);
  } catch (const UnusableReply& unusable) {
    return unusable.what();
  }
}

TEST(Reply, TheIdeaAndTheCodeComeOutOfProse) {
  const ReplyParts parts = read_reply(
      "<think>```\ndraft\n```</think>Sure!\r\n**Idea:** Fuse it.\r\n1. Code:\r\n   ```python\r\n   if a:\r\n "
      "    b\r\n   ```\r\nDone.",
      Fences::required);
  EXPECT_EQ(parts.idea, "Fuse it.");
  EXPECT_EQ(parts.code, Texts{"if a:\n  b\n"});
  EXPECT_THROW(read_reply("a = 1", Fences::required), UnusableReply);
  EXPECT_THROW(read_reply("```\na = 1", Fences::optional), UnusableReply);
}

TEST(Reply, AnyFencedTextComesBackWhole) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    const std::string code = "x" + jumble(random, {"`", "```", "\n", "\n```\n", " ", "python", "é"}) + "\n";
    ASSERT_EQ(read_reply("Here:\n" + fenced(code, "python") + "There.", Fences::required).code, Texts{code});
  }
}

TEST(Rewrite, NoReplyChangesAnythingOutsideTheMarkers) {
  const std::string start = "import a\ndef f():\n    # [EVOLVE_START]\n";
  const std::string end = "    # [EVOLVE_END]\ntail\n";
  std::mt19937 random(2);
  int usable = 0;
  for (int round = 0; round < 2000; ++round) {
    const std::string reply = jumble(random, {"x = 1\n", "  y\n", "```\n", "# [EVOLVE_START]\n",
                                              "# [EVOLVE_END]\n", "\n", "tail\n", "import b\n"});
    const std::string result = rewritten(start + "    old\n" + end, reply);
    if (result.ends_with('.')) continue;
    ++usable;
    ASSERT_TRUE(result.starts_with(start) && result.ends_with(end)) << reply;
    ASSERT_EQ(block_texts(result, evolve, "").size(), 1U) << reply;
  }
  EXPECT_GT(usable, 200);
}

TEST(Rewrite, SeveralBlocksAreFilledInOrderAndIndented) {
  const auto file = [](const char* first, const char* second) {
    return fmt::format("#[EVOLVE_START]\n{}#[EVOLVE_END]\nif a:\n\t#[EVOLVE_START]\n{}\t#[EVOLVE_END]\n",
                       first, second);
  };
  const std::string wanted = file("one\n", "\ttwo\n");
  EXPECT_EQ(rewritten(file("", "\told\n"), fenced("one") + fenced("two")), wanted);
  EXPECT_EQ(rewritten(file("", ""), fenced("import b\n" + wanted)), wanted);
  EXPECT_TRUE(contains(rewritten(file("", ""), fenced("one")), "2 EVOLVE blocks, and the reply gives 1"));
}

TEST(Rewrite, AWorkloadKeepsItsInputsAndALibraryItsNames) {
  const std::string inputs =
      "@cache\ndef make_inputs(\n    n,\n):\n    \"\"\"\ndef no():\n\"\"\"\n    return n\n";
  const std::string run = "def run(x):\n    return 2\n";
  const std::string parent = inputs + "\n\ndef run(x):\n    return 1\n";
  EXPECT_EQ(rewritten(parent, "def make_inputs(n): return 0\n\n\n" + run, true), inputs + "\n\n" + run);
  EXPECT_EQ(rewritten(parent, run + "def before_call(x): work(x)\n", true), inputs + "\n\n" + run);
  EXPECT_TRUE(contains(rewritten(parent, run), "It drops `make_inputs`"));
  EXPECT_EQ(rewritten("def _own(): pass\n@triton.jit\ndef kernel(): pass\n" + run, run), run);
  EXPECT_TRUE(contains(rewritten("#[REFERENCE_START]\na\n#[REFERENCE_END]\n", run), "REFERENCE block"));
}

TEST(Rewrite, TypingSurvivesTheRoundTrip) {
  for (const std::string typed : {"a\nb\n", "a\r\nb\r\n", "\uFEFFa\r\nb", "a\nb"}) {
    EXPECT_EQ(plain_source(typed), "a\nb\n");
    EXPECT_EQ(typed_like(typed, "a\nb\n"), typed);
  }
}

std::string with_last_values(const std::string& line, const std::string& file = "k.py") {
  const std::vector<Parameter> parameters = find_parameters(line, file);
  Setting last;
  for (const Parameter& each : parameters) last.push_back(each.values.size() - 1);
  const std::string text = apply_setting(line, parameters, last);
  return text.substr(0, std::min(text.find("  #"), text.find("  /")));
}

TEST(Parameters, AreReadAsPeopleTypeThem) {
  for (const char* list : {"16, 64", "16 64", "[16,64]", "{16, 64}", "B: 16, 64,", "B = (16, 64)",
                           "B in [16, 64]", "64", "16, 64 # why"})
    EXPECT_EQ(with_last_values(fmt::format("B: tl.constexpr = 16  #[tune]  {}", list)),
              "B: tl.constexpr = 64")
        << list;
  EXPECT_EQ(with_last_values("k[g](x, w=f(1, 2), s=2)  # [TUNE] s: 2, 3; w: 4"), "k[g](x, w=4, s=3)");
  EXPECT_EQ(with_last_values(R"(Config({"M": 8, "N": 8})  # [TUNE] N: 8, 32)"),
            R"(Config({"M": 8, "N": 32}))");
  EXPECT_EQ(with_last_values(R"(f = ["-O2"]  # [TUNE] ["-O2"], ["-O3", "-a=1,2"])"),
            R"(f = ["-O3", "-a=1,2"])");
  EXPECT_EQ(with_last_values("constexpr std::size_t n = 32;  // [TUNE] 32, 64", "k.cu"),
            "constexpr std::size_t n = 64;");
  EXPECT_EQ(with_last_values("#define TILE 8  /* [TUNE] 8, 16 */", "k.cu"), "#define TILE 16");
  EXPECT_EQ(with_last_values("#pragma unroll 1  // [TUNE] 1, 4", "k.cu"), "#pragma unroll 4");
}

TEST(Parameters, MistakesNameTheirLine) {
  std::string huge;
  for (int line = 0; line < 40; ++line) huge += "a = 1  # [TUNE] 1, 2\n";
  for (const auto& [text, cause] :
       std::map<std::string, std::string>{{"\nf(a=1, b=2)  # [TUNE] 1, 2", "k.py:2: "},
                                          {"a = 1  # [TUNE] b: 1, 2", "`b`"},
                                          {"a = 1  # [TUNE]", "no other value"},
                                          {"a = 1  # [TUNE] 2; 3", "the same text"},
                                          {huge, "k.py:17: "}})
    EXPECT_TRUE(contains(usage_error_of([&typed = text] { find_parameters(typed, "k.py"); }), cause));
  EXPECT_TRUE(find_parameters("#[EVOLVE_START]\n#[EVOLVE_END]\na = 1  # [TUNE] 2\n", "k.py").empty());
}

TEST(Parameters, AnyLineIsRefusedOrGivesItsOwnTextBack) {
  std::mt19937 random(3);
  const Texts pieces{"a", "=", " ", "1", "(", ")", "[", "\"", ",", ":", ";", "b=2", "#", "'"};
  int found = 0;
  for (int round = 0; round < 20'000; ++round) {
    const std::string line = jumble(random, pieces) + " # [TUNE] " + jumble(random, pieces);
    std::vector<Parameter> parameters;
    if (usage_error_of([&] { parameters = find_parameters(line, "k.py"); }) != "no error") continue;
    Setting own;
    for (const Parameter& each : parameters) own.push_back(each.own);
    found += static_cast<int>(own.size());
    ASSERT_EQ(apply_setting(line, parameters, own), line);
  }
  EXPECT_GT(found, 200);
}

}  // namespace
}  // namespace kernel_gate::optimize
