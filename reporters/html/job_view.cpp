#include "reporters/html/job_view.hpp"

#include <fmt/format.h>

#include <array>
#include <map>

#include "gate/result/units.hpp"
#include "gate/system/text.hpp"
#include "reporters/html/plot.hpp"
#include "reporters/html/views.hpp"
#include "reporters/job.hpp"

namespace kernel_gate::html {
namespace {

std::string_view tone_of(Fate fate) {
  constexpr std::array tones{"warn", "fail", "equivalent", "faster", "pass"};
  return tones.at(static_cast<std::size_t>(fate));
}

std::string hover_of(const Candidate& candidate) {
  return fmt::format("Candidate {}: {}", candidate.number, describe_fate(candidate));
}

bool is_winner(const Optimization& job, const Candidate& candidate) {
  return job.winner && job.winner->candidate == candidate.number;
}

Data progress_chart(const Optimization& job) {
  double most = job.target.value_or(1);
  for (const Candidate& each : job.candidates) most = std::max(most, each.speedup.value_or(Speedup{}).median);
  const double end = static_cast<double>(job.candidates.size()) + 0.5;
  Plot plot({0.5, end, false, [](double number) { return fmt::format("{:.0f}", number); }},
            {0, 1.1 * most, false, format_speedup}, 220);
  if (job.target) plot.line({0, *job.target}, {end, *job.target}, "estimate");
  Plot::Point best{0, 1};
  for (const Candidate& each : job.candidates) {
    if (!each.seems_faster() || each.speedup->median <= best.second) continue;
    const Plot::Point next{each.number, each.speedup->median};
    plot.line(best, {next.first, best.second}, "roof");
    plot.line({next.first, best.second}, next, "roof");
    best = next;
  }
  plot.line(best, {end, best.second}, "roof");
  for (const Candidate& each : job.candidates)
    plot.dot({each.number, each.speedup ? each.speedup->median : 0},
             fmt::format("fate {}", tone_of(each.fate)), hover_of(each));
  for (const Fate fate : {Fate::kept, Fate::promising, Fate::no_gain, Fate::rejected})
    plot.key(fmt::format("fate {}", tone_of(fate)), fate_word(fate));
  return plot.take_figure(fmt::format("Progress: each candidate's reading, and the best so far{}.",
                                      job.target ? "; the target is dashed" : ""));
}

/// Rounds go from left to right.
Data lineage_graph(const Optimization& job) {
  constexpr int column = 110;
  constexpr int row = 46;
  constexpr int margin = 30;
  std::vector<std::pair<int, int>> places{{margin, margin}};
  std::map<int, int> filled;
  int width = 0;
  int height = 0;
  Data nodes;
  for (const Candidate& each : job.candidates) {
    const auto [x, y] =
        places.emplace_back(margin + column * each.round, margin + row * filled[each.round]++);
    const auto [from_x, from_y] = places.at(static_cast<std::size_t>(each.parent));
    width = std::max(width, x + margin);
    height = std::max(height, y + margin);
    nodes.push_back({{"number", each.number},
                     {"hover", hover_of(each)},
                     {"tone", tone_of(each.fate)},
                     {"is_winner", is_winner(job, each)},
                     {"speedup", each.speedup ? format_speedup(each.speedup->median) : ""},
                     {"x", x},
                     {"y", y},
                     {"from_x", from_x},
                     {"from_y", from_y},
                     {"bend_x", from_x == x ? x + column / 3 : x - column / 2}});
  }
  return {{"width", width + column / 3}, {"height", height}, {"margin", margin}, {"nodes", std::move(nodes)}};
}

Data diff_line_view(const std::string& line) {
  const bool is_added = line.starts_with('+') && !line.starts_with("+++ ");
  const bool is_removed = line.starts_with('-') && !line.starts_with("--- ");
  return {{"added", is_added ? line : ""},
          {"removed", is_removed ? line : ""},
          {"kept", is_added || is_removed ? "" : line}};
}

Data candidate_view(const Optimization& job, const Candidate& candidate) {
  return {{"is_winner", is_winner(job, candidate)},
          {"number", candidate.number},
          {"fate", badge(tone_of(candidate.fate), fate_word(candidate.fate))},
          {"idea", prose(candidate.idea)},
          {"round", candidate.round},
          {"parent", candidate.parent == 0 ? Data() : Data(candidate.parent)},
          {"story", prose(describe_fate(candidate))},
          {"diff", list_of(lines_of(candidate.diff), diff_line_view)},
          {"log", candidate.log}};
}

}  // namespace

Data job_view(const Optimization& job) {
  Data strategies;
  for (const std::string& text : job.strategies)
    strategies.push_back({{"round", strategies.size() + 1}, {"text", text}});
  return {{"headline", prose(job_headline(job))},
          {"method", list_of(describe_job(job), prose)},
          {"is_running", job.state == JobState::running},
          {"tried", job.candidates.size()},
          {"planned", job.planned_candidates()},
          {"pull_request_url", job.pull_request_url.starts_with("https://") ? job.pull_request_url : ""},
          {"progress", progress_chart(job)},
          {"lineage", lineage_graph(job)},
          {"candidates",
           list_of(job.candidates, [&](const Candidate& each) { return candidate_view(job, each); })},
          {"strategies", std::move(strategies)},
          {"verification", job.winner ? report_view(job.winner->verification) : Data()}};
}

}  // namespace kernel_gate::html
