#include "reporters/culprit.hpp"

#include "gate/result/report_json.hpp"
#include "reporters/annotations.hpp"
#include "reporters/html/page.hpp"
#include "reporters/junit.hpp"
#include "reporters/markdown.hpp"
#include "reporters/op_text.hpp"
#include "reporters/terminal.hpp"
#include "tests/support/reports.hpp"

namespace kernel_gate {
namespace {

std::string cause_of(const MeasuredRow& row) {
  return describe_cause(judged({row}).rows[0]);
}

TEST(Culprit, EveryFormatNamesTheOpTheLineAndTheShare) {
  const Report report = judged({explained_row()});
  EXPECT_EQ(describe_cause(report.rows[0]),
            "`aten::sort` was added at `lib.py:12`: +80.0 us a call, 80% of the change.");
  for (const std::string& text : {render_terminal(report, {.width = 400}), render_markdown(report),
                                  render_junit(report), render_html(report)}) {
    for (const char* part : {"aten::sort", "lib.py:12", "80% of the change"})
      EXPECT_TRUE(contains(text, part));
  }
  EXPECT_TRUE(contains(render_markdown(report), "torch.topk"));
  EXPECT_TRUE(render_annotations(report).starts_with("::error file=lib.py,line=12,"));
}

TEST(Culprit, SaysWhenTheTimeIsInPython) {
  MeasuredRow row = explained_row();
  row.explanation->ops[0].sides.head.kind = OpKind::outside_ops;
  EXPECT_TRUE(contains(cause_of(row), "The time is in Python at `lib.py:12`, outside any op"));
}

TEST(Culprit, AnOpThatReplacesAnotherIsSetAgainstTheWholeChange) {
  MeasuredRow row = explained_row();
  row.explanation->ops[0].sides.head.seconds += 500e-6;
  row.explanation->ops[1].sides.head.seconds -= 500e-6;
  EXPECT_TRUE(contains(cause_of(row), "+580 us a call, where the whole change is +100 us."));
}

TEST(Culprit, APartOfTheChangeIsShownAsAPartAndTheSharesMakeAWhole) {
  MeasuredRow row = explained_row();
  row.explanation->ops[0].sides.head.seconds = 25e-6;
  EXPECT_TRUE(contains(cause_of(row), "25% of the change. The profile's calls show only 45% of the change."));
  std::string table;
  for (const ChangeLine& line : main_changes(judged({row}).rows[0]))
    table += line.share + " " + line.op + "; ";
  EXPECT_EQ(table, "25% aten::sort; 20% aten::mm; 55% unexplained; ");
}

TEST(Culprit, NoOpIsBlamedIfTheProfileLacksTheChange) {
  MeasuredRow row = explained_row();
  row.explanation->ops[0].sides.head.seconds = 5e-6;
  row.explanation->ops.pop_back();
  row.explanation->suggestions.clear();
  EXPECT_TRUE(contains(cause_of(row), "show only 5% of the change. Look for a rare stall"));
  EXPECT_TRUE(render_annotations(judged({row})).starts_with("::error file=w.py,"));
  EXPECT_FALSE(contains(render_markdown(judged({row})), "lib.py"));
}

MeasuredRow traced_row() {
  MeasuredRow row = explained_row();
  OpChange& change = row.explanation->ops[0];
  change.sides.head.module = "h.3.mlp";
  change.sides.head.modules = 2;
  change.sides.head.kernel = "k";
  change.sides.base = change.sides.head;
  change.sides.base.seconds = 0;
  change.input = {Aspect::strides, {"[8, 1]", "[1, 8]"}};
  change.cause = 0;
  row.explanation->causes = {{{"model.py", 4, "x = x.T"}, false, true, 90e-6}};
  row.kernel_changes = {{{"k", "a", {1}, {32}, 0, 128}, {"k", "b", {1}, {32}, 0, 255, 96}}};
  return row;
}

TEST(Culprit, LeadsWithTheEditAndSaysWhatItDid) {
  MeasuredRow row = traced_row();
  EXPECT_EQ(cause_of(row),
            "The cause is the edit at `model.py:4`: +90.0 us a call, 90% of the change. `aten::sort` at "
            "`lib.py:12` (module `h.3.mlp` "
            "and 1 more) now gets the strides `[1, 8]`, not `[8, 1]`. The kernel `k` changed: registers 128 "
            "to 255; 96 bytes now spill.");
  const Report report = judged({row});
  EXPECT_TRUE(render_annotations(report).starts_with("::error file=model.py,line=4,"));
  for (const std::string& text : {render_terminal(report, {}), render_markdown(report), render_html(report)})
    EXPECT_TRUE(contains(text, "+ model.py:4  x = x.T"));
  EXPECT_FALSE(contains(render_markdown(report), "Note:"));
  row.explanation->causes[0] = {{"model.py", 4}, true, false, 90e-6};
  EXPECT_TRUE(cause_of(row).starts_with("The likeliest cause is the removal of base's `model.py:4`"));
}

TEST(Culprit, NewSpillsAreNotedOnARowThatPasses) {
  MeasuredRow row = row_with(0, 0);
  row.kernel_changes = traced_row().kernel_changes;
  const Report report = judged({row});
  EXPECT_EQ(report.outcome, Outcome::pass);
  EXPECT_TRUE(contains(render_markdown(report), "96 bytes now spill"));
}

TEST(Culprit, SurvivesBeingSaved) {
  const Report report = judged({explained_row(), traced_row()});
  Report again = judge(read_report_json(write_report_json(report), "r.json"));
  EXPECT_EQ(write_report_json(again), write_report_json(report));
  EXPECT_EQ(render_html(again), render_html(report));
}

TEST(Culprit, OnlyALinkToAManualIsFollowed) {
  EXPECT_EQ(trusted_link({.link = "https://pytorch.org/docs/a.html"}), "https://pytorch.org/docs/a.html");
  for (const char* link : {"javascript:x", "https://pytorch.org.example/", "https://pytorch.org/\"><b>",
                           "https://pytorch.org/)"})
    EXPECT_EQ(trusted_link({.link = link}), "");
}

TEST(Html, TextStaysText) {
  const std::string text = "\"'><blink>`<blink>`";
  MeasuredRow row = explained_row();
  row.configuration.case_name = row.configuration.workload = row.configuration.runtime = row.log = text;
  row.notes = {text};
  Op& op = row.explanation->ops[0].sides.head;
  row.explanation->causes = {{{text, 1, text}, false, true, 1e-4}};
  row.kernel_changes = {{{text}, {text}}};
  op.module = op.name = op.within = op.shapes = op.source.file = op.source.text = text;
  row.explanation->suggestions = {{text, text, text, text, op.source}};
  row.explanation->peaks->operations_a_second[text] = 1;
  Report report = judged({row});
  report.run_warnings = report.notes = {text};
  report.machine.cpu = text;
  const Profile profile{.configuration = row.configuration,
                        .seconds = 1e-4,
                        .ops = {{.op = op, .device_work = {{text}}}},
                        .peaks = row.explanation->peaks,
                        .suggestions = row.explanation->suggestions,
                        .notes = {text}};
  const ProfileRun run{report.machine, {}, {text}, {profile, {row.configuration, text, text}}};
  for (const std::string& page : {render_html(report), render_html(run, 10)}) {
    EXPECT_TRUE(contains(page, "&lt;blink&gt;"));
    EXPECT_FALSE(contains(page, "<blink"));
  }
}

}  // namespace
}  // namespace kernel_gate
