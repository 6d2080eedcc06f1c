// The rewrites that need no model.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "gate/optimize/code_text.hpp"
#include "gate/optimize/recipes/next_recipes.hpp"
#include "gate/system/text.hpp"
#include "tests/gate/optimize/parser.hpp"

namespace kernel_gate::optimize {
namespace {

/// Every line takes as long as its number, in an op of this name.
Cookbook cookbook_for(const std::string& source, const std::string& op = "aten::_softmax") {
  Profile profile{.configuration = {.dtype = "float32"}, .device = DeviceSummary{}};
  for (int line = 1; line <= std::ranges::count(source, '\n'); ++line) {
    profile.ops.push_back({.op = {.name = op,
                                  .source = {"k.py", line},
                                  .shapes = "[1, 2, 3, 4, 5], [6]",
                                  .seconds = static_cast<double>(line)}});
  }
  return {shared_parser(), source, "k.py", {.profiles = {profile}}};
}

std::string function_with(const std::string& body) {
  return "import torch\ndef f(q, k, v):\n" + indented(body, "  ");
}

std::string cooked(Recipe recipe, const std::string& body) {
  return cookbook_for(function_with(body)).rewrite({recipe});
}

TEST(Recipes, CompileTheFunctionWithTheMostTimeThatMayChange) {
  const auto compiled = [](const std::string& source) {
    return cookbook_for(source).rewrite({Recipe::compiled});
  };
  const std::string start = "def f(x):\n  return x\n";
  const std::string forward = "  def forward(self, x):\n    return x\n";
  const std::string decorator = "@torch.compile(dynamic=False)\n";
  EXPECT_EQ(compiled("from torch import nn\n" + start + "\nclass M:\n" + forward),
            "import torch\nfrom torch import nn\n" + start + "\nclass M:\n  " + decorator + forward);
  const std::string fixed = "#[REFERENCE_START]\nclass M:\n" + forward + "#[REFERENCE_END]\n";
  EXPECT_EQ(compiled("import torch\n" + start + fixed), "import torch\n" + decorator + start + fixed);
  EXPECT_EQ(compiled("import torch\ndef run(x):\n  return f(x)\n" + start),
            "import torch\n" + decorator + "def run(x):\n  return f(x)\n" + start);
  EXPECT_TRUE(cookbook_for("import numpy\n" + start).suggested().empty());
  EXPECT_TRUE(cookbook_for("import torch\ndef broken(:\n").suggested().empty());
}

TEST(Recipes, FuseAttentionHoweverItIsSpelled) {
  const std::string call = "torch.nn.functional.scaled_dot_product_attention";
  for (const auto& [before, after] : std::vector<std::pair<std::string, std::string>>{
           {"return (q @ k.mT / 8).softmax(-1) @ v  # \xC3\xA9\n",
            "return " + call + "(q, k, v, scale=1 / 8)  # \xC3\xA9\n"},
           {"a = torch.matmul(q, k.transpose(-2, -1)) * (1 / n)\na = a.masked_fill(m == 0, -9e9)\n"
            "a = F.softmax(a, dim=-1)\ny = torch.bmm(a, v)\nreturn y\n",
            "y = " + call + "(q, k, v, attn_mask=~(m == 0), scale=(1 / n))\nreturn y\n"},
           {"s = 0.5 * (q @ k)\nm = torch.ones(s.shape[-2:]).triu(1)\nreturn s.masked_fill(m, "
            "-9e9).softmax(-1) @ v\n",
            "return " + call + "(q, k.mT, v, is_causal=True, scale=0.5)\n"},
           {"s = q @ k.mT + b\nreturn s.softmax(-1) @ v, s\n",
            "s = q @ k.mT + b\nreturn " + call + "(q, k, v, attn_mask=b, scale=1), s\n"},
           {"return (q @ k).tanh().softmax(-1) @ v\n", "return (q @ k).tanh().softmax(-1) @ v\n"}})
    EXPECT_EQ(cooked(Recipe::fused_attention, before), function_with(after));
}

TEST(Recipes, AttentionKeepsWhatABranchMayAdd) {
  const std::string branching = "s = q @ k.mT\nif m is not None:\n  s = s + m\nreturn s.softmax(-1) @ v\n";
  EXPECT_EQ(cooked(Recipe::fused_attention, branching), function_with(branching));
  for (const std::string mask :
       {"m = torch.ones(4, 4).triu(1)\nif pad:\n  m |= pad\n", "m = torch.ones(4, 4).triu(2)\n"})
    EXPECT_TRUE(mentions(
        cooked(Recipe::fused_attention, mask + "return (q @ k).masked_fill(m, -9e9).softmax(-1) @ v\n"),
        "attn_mask=~m"));
}

TEST(Recipes, LeaveWaitsThatMayMatterAndStatementsBesideThem) {
  const std::string needed =
      "a = q.to('cpu', non_blocking=True)\ntorch.cuda.synchronize()\nk.last = a.item()\n";
  EXPECT_EQ(cooked(Recipe::no_synchronisations, needed), function_with(needed));
  EXPECT_EQ(cooked(Recipe::no_synchronisations, "a = q; torch.cuda.synchronize()\nreturn a\n"),
            function_with("a = q; pass\nreturn a\n"));
}

TEST(Recipes, HoistOnlyWhatDependsOnShapesAndIsNeverWritten) {
  EXPECT_EQ(
      cooked(Recipe::hoisted_constants,
             "n, _ = q.shape\nreturn q * torch.arange(n, device=q.device).exp()\n"),
      "import functools\nimport torch\n@functools.lru_cache(maxsize=16)\n@torch.inference_mode(False)\ndef "
      "_constant_of_line_4(n, "
      "device):\n"
      "    return torch.arange(n, device=device).exp()\n\n\ndef f(q, k, v):\n  n, _ = q.shape\n"
      "  return q * _constant_of_line_4(n, q.device)\n");
  for (const char* body :
       {"return q * torch.randn(4)\n", "return q * torch.ones(4).normal_()\n", "return q * torch.exp(k)\n",
        "return torch.ones(4)\n", "return q, torch.ones(4)\n", "a = torch.ones(4)\nreturn a\n",
        "a = torch.zeros(4)\na[0] = q\nreturn a + 1\n", "a = torch.zeros(4)\na += q\nreturn a + 1\n",
        "a = torch.zeros(4)\na.add_(q)\nreturn a + 1\n",
        "a = torch.zeros(4)\ntorch.neg(q, out=a)\nreturn a + 1\n",
        "a = torch.zeros(4)\nkernel[1](q, a)\nreturn a + 1\n", "a = torch.zeros(4)\nreturn a.view(2, 2)\n",
        "return q + torch.zeros(4).add_(k)\n", "return q * torch.tensor(step)\n",
        "return q * torch.is_grad_enabled()\n", "return q * F.dropout1d(torch.ones(4).normal_())\n"})
    EXPECT_EQ(cooked(Recipe::hoisted_constants, body), function_with(body));
}

TEST(Recipes, RemoveWaitsAndKeepNumbersOnTheDevice) {
  EXPECT_EQ(cooked(Recipe::no_synchronisations,
                   "torch.cuda.synchronize()\nif k:\n  torch.cuda.empty_cache()\nreturn q / q.max().item(), "
                   "v.item()\n"),
            function_with("if k:\n  pass\nreturn q / q.max().detach(), v.item()\n"));
}

TEST(Recipes, LayoutsFollowTheProfilesConvolutions) {
  const std::string start = "import torch\nclass Model:\n  def __init__(self):\n    self.c = 1\n";
  const std::string forward = "  def forward(self, x):\n    return self.c(x)\n";
  const Cookbook cookbook = cookbook_for(start + forward, "aten::convolution");
  EXPECT_EQ(cookbook.suggested(),
            (Recipes{Recipe::tuned_convolutions, Recipe::channels_last, Recipe::compiled}));
  EXPECT_EQ(cookbook.rewrite({Recipe::channels_last}),
            start + "    torch.nn.utils.convert_conv3d_weight_memory_format(self, torch.channels_last_3d)\n" +
                forward);
  EXPECT_EQ(cookbook_for(start + forward).suggested(), Recipes{Recipe::compiled});
}

TEST(Recipes, SplitProductsBringTheirImportsAndCanBeCompiled) {
  const Cookbook cookbook = cookbook_for(function_with("return q @ k\n"), "aten::addmm");
  EXPECT_EQ(cookbook.suggested(), (Recipes{Recipe::split_products, Recipe::compiled}));
  const std::string source = cookbook.rewrite(cookbook.suggested());
  EXPECT_TRUE(
      source.starts_with("import functools\nfrom typing import Any\nimport triton\nimport triton.language as "
                         "tl\nimport torch\n@triton.jit"));
  EXPECT_TRUE(source.ends_with(
      "\n\n\n@torch.compile(dynamic=False)\n@_with_split_products\ndef f(q, k, v):\n  return q @ k\n"));
  const std::string split = cookbook.rewrite({Recipe::split_products});
  EXPECT_FALSE(cookbook_for(split, "aten::addmm").suggested().contains(Recipe::split_products));
  const std::string late = function_with("return q @ k\n") + "import triton\n";
  const std::string rewritten = cookbook_for(late).rewrite({Recipe::split_products});
  EXPECT_LT(rewritten.find("import triton\n"), rewritten.find("@triton.jit"));
}

TEST(Recipes, EachIsTriedAndNoCombinationTwice) {
  std::mt19937 random(1);
  for (int repeat = 0; repeat < 200; ++repeat) {
    Recipes suggested;
    for (std::size_t index = 0; index < Names<Recipe>::all.size(); ++index) {
      if (random() % 2 == 0) suggested.insert(static_cast<Recipe>(index));
    }
    std::vector<RecipeTrial> trials;
    Recipes tried;
    while (const auto next = next_recipes(suggested, trials)) {
      ASSERT_EQ(std::ranges::count(trials, *next, &RecipeTrial::recipes), 0);
      ASSERT_LE(std::distance(next->lower_bound(Recipe::compiled), next->end()), 1);
      trials.push_back({*next, static_cast<double>(random() % 4)});
      tried.insert(next->begin(), next->end());
    }
    EXPECT_EQ(tried, suggested);
  }
}

}  // namespace
}  // namespace kernel_gate::optimize
