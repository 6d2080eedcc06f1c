#include "gate/profile/accounting.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <random>

#include "gate/system/scratch.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

/// A scripted op. `lines` are its own and its callers'. Without a name, it is Python's time.
struct Ran {
  std::vector<int> lines;
  std::string name;
  double seconds = 0;
  Shape strides = {8, 1};
  double calls = 1;
  std::string module;
};

class Accounting : public testing::Test {
 protected:
  Explanation explain(const Sides<std::string>& texts, const Sides<std::vector<Ran>>& ops,
                      Slowdown slowdown = {}) {
    Sides<Snapshot> snapshots;
    Sides<std::optional<Sources>> sources;
    Sides<Breakdown> breakdowns;
    double added = 0;
    for (const Side side : both_sides) {
      snapshots[side].root = scratch_.path() / name_of(side);
      write_file(snapshots[side].root / "w.py", texts[side]);
      sources[side].emplace(snapshots[side], std::vector<fs::path>{}, "/generated");
      for (const Ran& op : ops[side]) {
        breakdowns[side].sites.push_back(site_of(op, *sources[side], breakdowns[side].sites.size()));
        added += side == Side::head ? op.seconds : -op.seconds;
      }
    }
    if (slowdown.added_seconds == 0) slowdown.added_seconds = added;
    Edits edits({&*sources.base, &*sources.head}, {});
    edits.file(Side::head, "w.py");
    if (cure_) {
      slowdown.try_undoing = [&](const EditSet& undone) {
        tried_.push_back(undo_edits(edits, undone).at("w.py"));
        return Trial{cure_(tried_.back()), 0.9};
      };
    }
    Explanation explanation;
    account_for(slowdown, breakdowns, edits, explanation);
    return explanation;
  }

  /// "+3 certain"
  std::string blame(const Sides<std::string>& texts, const Sides<std::vector<Ran>>& ops,
                    const Slowdown& slowdown = {}) {
    const Explanation explanation = explain(texts, ops, slowdown);
    if (explanation.causes.empty()) return "none";
    const Cause& cause = explanation.causes.front();
    return fmt::format("{}{} {}", cause.is_removed ? '-' : '+', cause.source.line,
                       cause.is_certain ? "certain" : "likeliest");
  }

  /// Judges head's text without some edits.
  std::function<Trial::Result(const std::string&)> cure_;
  std::vector<std::string> tried_;

 private:
  Site site_of(const Ran& op, Sources& sources, std::size_t start) {
    Site site{.first_start = start};
    for (std::size_t depth = op.lines.size(); depth-- > 0;)
      site.place = {sources.line_of("w.py", op.lines[depth]), sources.as_caller(site.place)};
    if (!op.module.empty()) site.place.module = sources.module(op.module);
    site.op = {.kind = op.name.empty() ? OpKind::outside_ops : OpKind::op,
               .name = op.name,
               .source = *site.place.source,
               .calls = op.calls,
               .seconds = op.seconds,
               .module = op.module};
    site.host_seconds = op.seconds;
    site.form = site.outer_form =
        &forms_.emplace_back(OpForm{.name = op.name, .inputs = {{true, "float32", {8, 8}, op.strides}}});
    site.uses = {{.calls = op.calls, .seconds = op.seconds, .form = site.form}};
    if (op.name.starts_with("kernel")) site.device_work = {{op.name, op.calls, op.seconds}};
    return site;
  }

  Scratch scratch_;
  std::deque<OpForm> forms_;
};

TEST_F(Accounting, AnOpIsFoundAgainAfterItsLineMovedOrWasEdited) {
  const Explanation explanation =
      explain({"h = x @ up\nkeep()\ny = h @ down\nf()\ny.relu()\n",
               "z = x @ x\nh = x @ up\nkeep()\ny = pad(h) @ down\nf()\n"},
              {{{{1}, "mm", 10}, {{3}, "mm", 20}, {{4}, "fused_0", 5}, {{5}, "relu", 1}},
               {{{1}, "mm", 7}, {{2}, "mm", 10}, {{4}, "mm", 23}, {{5}, "fused_1", 6}}});
  std::vector<std::tuple<std::string_view, int, double, bool>> found;
  for (const OpChange& change : explanation.ops) {
    if (change.added_seconds() != 0)
      found.emplace_back(change.change(), change.op().source.line, change.added_seconds(), change.is_touched);
  }
  EXPECT_EQ(
      found,
      (decltype(found){
          {"added", 1, 7, true}, {"slowed", 4, 3, true}, {"slowed", 5, 1, false}, {"removed", 5, -1, true}}));
}

TEST_F(Accounting, ARenamedLineIsNotBlamedForANewLoop) {
  const Explanation explanation = explain(
      {"a=x@x\nb=a@x\nkeep()\n", "p=x@x\nq=p@x\nkeep()\nfor _ in range(2): x@x\n"},
      {{{{1}, "mm", 1}, {{2}, "mm", 1}}, {{{1}, "mm", 1}, {{2}, "mm", 1}, {{4}, "mm", 2, {8, 1}, 2}}});
  EXPECT_EQ(std::pair(explanation.ops[0].op().source.line, explanation.ops[0].added_seconds()),
            std::pair(4, 2.0));
  EXPECT_EQ(explanation.causes.at(0).source.line, 4);
}

TEST_F(Accounting, OtherStridesAreTracedToTheEditThatMadeThemAndNotToHarmlessOnes) {
  const Sides<std::string> texts{
      "def f(x):\n  k = a * 2\n  keep()\n  x = pad(x)\n  keep(k)\n  return conv(x, k)\n",
      "def f(x):\n  k = 2 * a\n  keep()\n  x = x.T\n  x = pad(x)\n  keep(k)\n  return conv(x, weight=k)\n"};
  const Sides<std::vector<Ran>> ops{
      {{{2}, "mul", 1}, {{4}, "pad", 1}, {{6}, "conv", 10}},
      {{{2}, "mul", 1}, {{4}, "permute", 0.1}, {{5}, "pad", 1, {1, 8}}, {{7}, "conv", 20, {1, 8}}}};
  EXPECT_EQ(blame(texts, ops), "+4 certain");
  const InputChange input = explain(texts, ops).ops.at(0).input.value();
  EXPECT_EQ(std::tuple(input.aspect, input.values.base, input.values.head),
            std::tuple(Aspect::strides, "[8, 1]", "[1, 8]"));
}

TEST_F(Accounting, AnotherBranchIsTracedToTheConstantThatChoseIt) {
  const std::string text =
      "LIMIT = {}\ndef f(x):\n  x = {}\n  if len(x) < LIMIT:\n    return quick(x)\n  return slow(x)\n";
  const auto version = [&](auto... parts) { return fmt::format(fmt::runtime(text), parts...); };
  const Sides<std::vector<Ran>> ops{{{{3}, "add", 1}, {{4}, ""}, {{5}, "quick", 1}},
                                    {{{3}, "add", 1}, {{4}, ""}, {{6}, "slow", 9}}};
  EXPECT_EQ(blame({version(9, "x + 1"), version(0, "1 + x")}, ops), "+1 likeliest");
  EXPECT_EQ(blame({version(9, "x + 1"), version(0, "x + 1  # A comment.")}, ops, {.is_all_in_edits = true}),
            "+1 certain");
}

TEST_F(Accounting, ARemovedLineAndAnIndentedOneAreCauses) {
  EXPECT_EQ(blame({"def f(x):\n  x = x.contiguous()\n  return mm(x)\n", "def f(x):\n  return mm(x)\n"},
                  {{{{2}, "copy", 1}, {{3}, "mm", 5}}, {{{2}, "mm", 15, {1, 8}}}}),
            "-2 certain");
  EXPECT_EQ(blame({"for i in s:\n  a(i)\nb()\n", "for i in s:\n  a(i)\n  b()\n"},
                  {{{{3}, "mm", 1}}, {{{3}, "mm", 4, {8, 1}, 4}}}),
            "+3 likeliest");
}

TEST_F(Accounting, AHarmlessEditOfTheSlowLineIsNotCertainBesideAnEditThatSteersIt) {
  EXPECT_EQ(blame({"OPTIONS = {}\ndef f(x):\n  return generate(x, **OPTIONS)\n",
                   "OPTIONS = dict(cache=False)\ndef f(x):\n  return generate(x=x, **OPTIONS)\n"},
                  {{{{3}, "mm", 1}}, {{{3}, "mm", 1}, {{3}, "mask", 5}}})
                .substr(3),
            "likeliest");
}

TEST_F(Accounting, AKernelIsTracedToItsBodyOrToItsLaunch) {
  const std::string text =
      "def kernel(x):\n  y = {}\ndef f(x):\n  warps = {}\n  kernel[grid](x, num_warps=warps)\n";
  const auto version = [&](auto... parts) { return fmt::format(fmt::runtime(text), parts...); };
  const Sides<std::string> texts{version("x + 1", 8), version("1 + x", "2 * 4")};
  const Sides<std::vector<Ran>> ops{{{{4}, ""}, {{5}, "kernel", 1}}, {{{4}, ""}, {{5}, "kernel", 3}}};
  Slowdown slowdown{.metric = MetricName::device_time, .kernels = {{{"kernel", "a"}, {"kernel", "b"}}}};
  EXPECT_EQ(blame(texts, ops, slowdown), "+2 likeliest");
  slowdown.kernels[0].head.block = {32};
  EXPECT_EQ(blame(texts, ops, slowdown), "+4 likeliest");
}

TEST_F(Accounting, ARenameIsNoEditButANewVariableIs) {
  const auto blame_for = [&](const std::string& head) {
    return blame({"N = 2\ndef f(x):\n  a = g(x)\n  keep()\n  return mm(a)\n", head},
                 {{{{5}, "mm", 1}}, {{{5}, "mm", 2, {8, 1}, 2}}}, {.is_all_in_edits = true});
  };
  EXPECT_EQ(blame_for("N = 4\ndef f(x):\n  b = g(x)\n  keep()\n  return mm(b)\n"), "+1 certain");
  EXPECT_EQ(blame_for("N = 2\ndef f(x):\n  a = g(x)\n  keep()\n  return mm(x)\n"), "+5 certain");
}

TEST_F(Accounting, UndoingFindsAnyOneOfManyEditsThatNothingPointsTo) {
  for (int guilty = 0; guilty < 8; ++guilty) {
    Sides<std::string> texts{"mm(x)\n", "mm(y)\n"};
    for (int index = 0; index < 8; ++index) {
      for (const Side side : both_sides)
        texts[side] += fmt::format("keep({0})\nC{0} = '{1}'\n", index, name_of(side));
    }
    tried_.clear();
    cure_ = [&](const std::string& text) {
      return mentions(text, fmt::format("C{} = 'base'", guilty)) ? Trial::Result::cured
                                                                 : Trial::Result::still_slow;
    };
    EXPECT_EQ(blame(texts, {{{{1}, "mm", 1}}, {{{1}, "sort", 5}}}),
              fmt::format("+{} certain", 3 + 2 * guilty));
    EXPECT_LE(tried_.size(), 6U);
  }
}

TEST_F(Accounting, AnUndoneEditGetsItsImportsAndItsIndentationBack) {
  const Sides<std::string> texts{
      "from tools import cached, other\nkeep()\n@cached\ndef f(x):\n  '''Text.'''\n  keep()\n  if x:\n    "
      "mm(x)\ndef g():\n  return 1\n",
      "from tools import other\nkeep()\ndef f(x):\n  '''Text.'''\n  keep()\n  mm(x)\ndef g():\n  return 2\n"};
  cure_ = [](const std::string& text) {
    return mentions(text, "@cached") ? Trial::Result::cured : Trial::Result::still_slow;
  };
  EXPECT_EQ(blame(texts, {{}, {{{6}, "mm", 5}}}), "-3 certain");
  EXPECT_EQ(tried_.at(0),
            "from tools import cached, other\nfrom tools import other\nkeep()\n@cached\ndef f(x):\n  "
            "'''Text.'''\n  keep()\n  if x:\n    mm(x)\ndef g():\n  return 2\n");
}

TEST_F(Accounting, AGuessThatATrialRefutesIsNotCertain) {
  const Sides<std::string> texts{"x = x.view()\nmm(x)\n", "x = x.reshape()\nmm(x)\n"};
  const Sides<std::vector<Ran>> ops{{{{1}, "view"}, {{2}, "mm", 1}},
                                    {{{1}, "reshape"}, {{2}, "mm", 5, {1, 8}}}};
  EXPECT_EQ(blame(texts, ops), "+1 certain");
  cure_ = [](const std::string&) { return Trial::Result::still_slow; };
  EXPECT_EQ(blame(texts, ops), "+1 likeliest");
}

TEST_F(Accounting, LayersThatChangedAlikeAreOneLineAndDriftIsUnexplained) {
  Sides<std::vector<Ran>> ops{{{{2}, "conv", 100}}, {{{2}, "conv", 103}}};
  for (int layer = 0; layer < 4; ++layer) {
    const std::string module = fmt::format("h.{}.mlp", layer);
    ops.base.push_back({{1}, "mm", 10, {8, 1}, 1, module});
    ops.head.push_back({{1},
                        "mm",
                        std::array{10.0, 18.0, 10.0, 20.0}.at(static_cast<std::size_t>(layer)),
                        {8, 1},
                        1,
                        module});
  }
  const Explanation explanation = explain({"a()\nb()\n", "a()\nb()\n"}, ops);
  const Op& first = explanation.ops.at(0).op();
  EXPECT_EQ(std::tuple(first.module, first.modules, explanation.added_seconds()),
            std::tuple("h.3.mlp", 2, 18));
  EXPECT_TRUE(explanation.causes.empty());
}

TEST_F(Accounting, OpsNeverAddMoreThanWasJudgedAndNoneIsLost) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 60; ++trial) {
    Sides<std::string> texts;
    Sides<std::vector<Ran>> ops;
    Sides<double> calls;
    for (const Side side : both_sides) {
      for (int line = 0; line < 9; ++line)
        texts[side] +=
            std::array{"def f(x):\n", "  x = g(x)\n", "  if x:\n", "    return y\n", "y = (\n", ")\n", "\n"}
                .at(random() % 7);
      const auto line = [&] { return static_cast<int>(1 + random() % 9); };
      for (auto count = random() % 80; count > 0; --count, ++calls[side])
        ops[side].push_back({{line(), line()},
                             "op" + std::to_string(random() % 9),
                             1.0 + static_cast<double>(random() % 100),
                             {line(), 1}});
    }
    const Explanation explanation = explain(texts, ops, {.added_seconds = 300});
    for (const OpChange& change : explanation.ops) {
      for (const Side side : both_sides) calls[side] -= change.sides[side].calls;
      ASSERT_TRUE(!change.cause || *change.cause < explanation.causes.size());
    }
    ASSERT_EQ(std::pair(calls.base, calls.head), std::pair(0.0, 0.0));
    ASSERT_LE(explanation.added_seconds(), 300.001);
    ASSERT_LE(explanation.ops.size(), 31U);
    ASSERT_TRUE(std::ranges::is_sorted(explanation.ops, std::greater(), &OpChange::added_seconds));
  }
}

}  // namespace
}  // namespace kernel_gate
