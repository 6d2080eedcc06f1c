#include <random>

#include "gate/system/text.hpp"
#include "reporters/annotations.hpp"
#include "reporters/html/render.hpp"
#include "reporters/markdown.hpp"
#include "reporters/markdown_text.hpp"
#include "reporters/plain_text.hpp"
#include "reporters/terminal.hpp"
#include "tests/support/reports.hpp"

namespace kernel_gate {
namespace {

Report mixed_report() {
  return judged(
      {row_with(0, 0.001, "same.py"), row_with(0.05, 0.001, "slow.py"), row_with(0.5, 0.001, "slowest.py")});
}

TEST(Terminal, RegressionsComeFirstAndTheAnswerLast) {
  const auto lines = split(render_terminal(mixed_report(), {}), '\n');
  EXPECT_EQ(lines.at(0),
            "verdict     workload                base     head  change          interval      |band |");
  EXPECT_EQ(
      lines.at(1),
      "slower      slowest.py  batch 1  1.00 ms  1.50 ms  +50.0%  +49.9% to +50.1%      |     |        >");
  EXPECT_EQ(lines.at(2),
            "slower      slow.py     batch 1  1.00 ms  1.05 ms   +5.0%    +4.9% to +5.1%      |     |   o-");
  EXPECT_EQ(lines.at(3),
            "equivalent  same.py     batch 1  1.00 ms  1.00 ms    0.0%    -0.1% to +0.1%      |  o  |");
  EXPECT_EQ(lines.back(), "Failed: 2 slower, 1 equivalent");
}

TEST(Terminal, ANarrowWindowLosesTheIntervalsFigures) {
  EXPECT_EQ(split(render_terminal(mixed_report(), {.width = 80}), '\n').at(3),
            "equivalent  same.py     batch 1  1.00 ms  1.00 ms    0.0%      |  o  |");
}

TEST(Terminal, DrawsTheIntervalAgainstTheBand) {
  EXPECT_EQ(draw_interval({.median = 0.02, .low = 0, .high = 0.04}, 0.02), "    |  ---o---      ");
  EXPECT_EQ(draw_interval({.median = 0, .low = -0.9, .high = 9}, 0.02), "<---|--o--|-------->");
}

TEST(Markdown, TheAnswerComesFirstAndPassingRowsAreFolded) {
  const std::string text = render_markdown(mixed_report());
  EXPECT_EQ(split(text, '\n').at(0), "### ❌ kernel-gate: Failed (2 slower, 1 equivalent)");
  EXPECT_LT(text.find("slowest.py"), text.find("slow.py"));
  EXPECT_LT(text.rfind("slow.py"), text.find("<details>"));
  EXPECT_LT(text.find("<details>"), text.find("same.py"));
}

TEST(Markdown, AGainAndTheCheckOfOutputsAreInViewAndNoTableIsEmpty) {
  const auto in_view = [](const Report& report) {
    const std::string text = render_markdown(report);
    return text.substr(0, text.find("<details>"));
  };
  EXPECT_TRUE(contains(in_view(judged({row_with(-0.37), row_with(0)})), "**-37.0%**"));
  const std::string passed = in_view(judged({row_with(0)}));
  EXPECT_TRUE(contains(passed, "outputs were compared with base's, and match."));
  EXPECT_FALSE(contains(passed, "| Verdict"));
  MeasuredRow unchecked = row_with(0);
  unchecked.outputs = Outputs::unchecked;
  EXPECT_TRUE(contains(in_view(judged({unchecked})), "Outputs were not checked."));
  EXPECT_TRUE(contains(in_view(judged({unchecked, row_with(0)})),
                       "match in 1 configuration. They were not checked in 1 configuration."));
}

TEST(Markdown, APullRequestIsAdvisedOnlyWhatWorksThere) {
  const Report report = judge({{{.pull_request = 7}, {row_with(0, 0.05)}}, {.enforced = true}});
  const std::string text = render_markdown(report);
  EXPECT_TRUE(contains(text, "s` in the configuration."));
  EXPECT_FALSE(contains(text, "--budget"));
  EXPECT_FALSE(contains(text, "a band of"));
}

TEST(Markdown, NothingMeasuredIsSaidInTheHeadline) {
  EXPECT_TRUE(render_markdown(judged({row_with(Status::unreachable)}))
                  .starts_with("### ⚠️ kernel-gate: Nothing was measured (1 skipped)"));
}

TEST(Markdown, TextStaysText) {
  EXPECT_EQ(markdown_code("a|`b`", InTable::yes), "`` a\\|`b` ``");
  EXPECT_EQ(markdown_prose("<b> @me `x_y` *z* `"), "\\<b\\> @&#8288;me `x_y` \\*z\\* \\`");
  EXPECT_EQ(markdown_block("````\nx"), "`````text\n````\nx\n`````\n");
}

TEST(Markdown, BackticksInNamesAreShownAndMarkNoCode) {
  MeasuredRow row = row_with(0.5, 0.001, "a`b.py");
  row.configuration.case_name = "`x` y";
  Report report = judged({row});
  report.job = {"", "`job`"};
  report.run_warnings = {"`a`b.py` fails in `x` y, so set `band`."};
  const std::string text = render_markdown(report);
  EXPECT_TRUE(contains(text, R"(kernel-gate (\`job\`))")) << text;
  EXPECT_TRUE(contains(text, R"(| `` a`b.py `` | \`x\` y, batch 1 |)")) << text;
  EXPECT_TRUE(contains(text, R"(`` a`b.py `` fails in \`x\` y, so set `band`.)")) << text;
}

TEST(Markdown, AnyReportFitsItsLimitAndKeepsItsWorstRegression) {
  std::mt19937 random(1);
  const auto text = [&] {
    return std::string(random() % 5000, std::string_view("a`@\\\n\xFF")[random() % 6]) +
           std::to_string(random());
  };
  for (int trial = 0; trial < 40; ++trial) {
    std::vector<MeasuredRow> rows{row_with(9, 0.001, "worst.py")};
    for (auto count = random() % 60; count > 0; --count) {
      MeasuredRow& row =
          rows.emplace_back(random() % 2 == 0 ? row_with(Status::broken_at_head)
                                              : row_with(0.1 * static_cast<double>(random() % 2)));
      row.configuration.workload = text();
      row.configuration.case_name = text();
      row.cause = row.log = text();
    }
    Report report = judged(rows);
    report.job = {"", text()};
    report.run_warnings = {text(), text(), text()};
    const std::size_t limit = 20'000 + random() % 50'000;
    const std::string markdown = render_markdown(report, {limit});
    ASSERT_LE(markdown.size(), limit);
    ASSERT_TRUE(contains(markdown, "worst.py"));
  }
}

TEST(Annotations, EveryWorkloadsWorstRowComesBeforeAnyOnesSecond) {
  const auto lines =
      split(render_annotations(judged({row_with(0.4, 0.001, "a.py"), row_with(0.5, 0.001, "a.py"),
                                       row_with(0.1, 0.001, "b.py"), row_with(0)})),
            '\n');
  ASSERT_EQ(lines.size(), 3U);
  EXPECT_TRUE(contains(lines[0], "(+50.0%25)"));
  EXPECT_TRUE(lines[1].starts_with("::error file=b.py,"));
}

TEST(Annotations, OnlyWhatCouldBeACommandIsChanged) {
  EXPECT_EQ(without_commands("aten::mm\n\t::error::x\r::y ###[z]"), "aten::mm\n\t: :error::x\r: :y ## #[z]");
}

std::string filled(std::string_view text, const html::Data& data) {
  const std::array<EmbeddedFile, 2> templates{{{"frame", "{{>content}}"}, {"sample", text}}};
  return trim(html::render("frame", "sample", data, templates));
}

TEST(Templates, TextIsNeitherMarkupNorATemplate) {
  EXPECT_EQ(filled("{{a}}", {{"a", "<\"'&{{b}}\x1b[31m\xFF"}, {"b", "b"}}),
            "&lt;&quot;&apos;&amp;{{b}}\uFFFD");
  EXPECT_EQ(filled("{{>prose}}", {{"prose", "<b>"}, {"pieces", nullptr}, {"rest", "text"}}), "text");
  EXPECT_THROW(filled("{{>a}}", {{"a", "<b>"}}), std::logic_error);
}

TEST(Templates, AFieldIsNeverTakenFromAnOuterObjectUnasked) {
  const html::Data data{{"a", "outer"}, {"@b", "shared"}, {"inner", {{"c", "own"}, {"flag", true}}}};
  EXPECT_EQ(filled("{{#inner}}{{#flag}}{{c}} {{@b}}{{/flag}}{{/inner}}", data), "own shared");
  EXPECT_THROW(filled("{{#inner}}{{a}}{{/inner}}", data), std::logic_error);
  EXPECT_THROW(filled("{{#inner}}", data), std::logic_error);
}

TEST(Templates, WhatIsEmptySkipsASection) {
  const char* text = "{{#a?}}[{{#a}}{{.}};{{/a}}]{{/a?}}";
  for (const html::Data& empty : {html::Data(), html::Data(false), html::Data(""), html::Data::array()})
    EXPECT_EQ(filled(text, {{"a", empty}}), "");
  EXPECT_EQ(filled(text, {{"a", {0, 1.26, "x"}}}), "[0;1.3;x;]");
}

TEST(PlainText, NothingSteersATerminal) {
  EXPECT_EQ(printable("\x1b[31mred\x1b[0m\r\x07\xC2\x9B\xFF é\n"), "red   \uFFFD é\n");
  EXPECT_EQ(printable("a\xE2\x82"), "a\uFFFD");
  EXPECT_EQ(printable("a\x1b[1"), "a");
}

TEST(PlainText, ItIsCutAndMeasuredInCharacters) {
  EXPECT_EQ(shortened("abcdefghij", 9), "abc...hij");
  EXPECT_EQ(shortened("ééééé", 9), "é...é");
  EXPECT_EQ(shortened("\x80\x80\x80\x80", 9), "\uFFFD...\uFFFD");
  EXPECT_EQ(shortened("éé", 3), "...");
  EXPECT_EQ(display_width("é\xFF±"), 3U);
}

}  // namespace
}  // namespace kernel_gate
