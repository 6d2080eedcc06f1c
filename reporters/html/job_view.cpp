#include "reporters/html/job_view.hpp"

#include "gate/result/units.hpp"
#include "reporters/html/plot.hpp"
#include "reporters/html/views.hpp"
#include "reporters/job.hpp"
#include "reporters/plain_text.hpp"

namespace kernel_gate::html {
namespace {

std::string_view tone_of(Fate fate) {
  constexpr std::array tones{"warn", "fail", "equivalent", "pass"};
  return tones.at(static_cast<std::size_t>(fate));
}

std::string hover_of(const Candidate& candidate) {
  return fmt::format("Candidate {}: {}", candidate.number, describe_fate(candidate));
}

std::string legend() {
  std::string keys;
  for (const Fate fate : {Fate::kept, Fate::no_gain, Fate::rejected})
    keys += key(fmt::format("fate {}", tone_of(fate)), fate_word(fate)) + " ";
  return keys;
}

std::string progress_chart(const Optimization& job) {
  double most = job.target.value_or(1);
  for (const Candidate& each : job.candidates) most = std::max(most, each.speedup.value_or(Speedup{}).median);
  const double end = static_cast<double>(job.candidates.size()) + 0.5;
  Plot plot({0.5, end, false, [](double number) { return fmt::format("{:.0f}", number); }},
            {0, 1.1 * most, false, format_speedup}, 220);
  if (job.target) plot.line({0, *job.target}, {end, *job.target}, "estimate");
  Plot::Point best{0, 1};
  for (const Candidate& each : job.candidates) {
    if (each.fate != Fate::kept || each.speedup->median <= best.second) continue;
    const Plot::Point next{each.number, each.speedup->median};
    plot.line(best, {next.first, best.second}, "roof");
    plot.line({next.first, best.second}, next, "roof");
    best = next;
  }
  plot.line(best, {end, best.second}, "roof");
  for (const Candidate& each : job.candidates)
    plot.dot({each.number, each.speedup ? each.speedup->median : 0},
             fmt::format("fate {}", tone_of(each.fate)), hover_of(each));
  return plot.figure(fmt::format("Progress: each candidate's first reading, and the best so far{}. {}",
                                 job.target ? "; the target is dashed" : "", legend()));
}

/// Rounds go from left to right.
std::string lineage_graph(const Optimization& job) {
  constexpr int column = 110;
  constexpr int row = 46;
  constexpr int margin = 30;
  std::vector<std::pair<int, int>> places{{margin, margin}};
  std::map<int, int> filled;
  int width = 0;
  int height = 0;
  std::string edges;
  std::string nodes = fmt::format(
      R"(<circle class="fate equivalent" cx="{0}" cy="{0}" r="12"/><text x="{0}" y="{1}" text-anchor="middle">original</text>)",
      margin, margin + 24);
  for (const Candidate& each : job.candidates) {
    const auto [x, y] =
        places.emplace_back(margin + column * each.round, margin + row * filled[each.round]++);
    const auto [from_x, from_y] = places.at(static_cast<std::size_t>(each.parent));
    width = std::max(width, x + margin);
    height = std::max(height, y + margin);
    const int bend = from_x == x ? x + column / 3 : x - column / 2;
    edges += fmt::format(R"(<path class="edge" d="M{0} {1}C{2} {1} {2} {4} {3} {4}"/>)", from_x, from_y, bend,
                         x, y);
    nodes += fmt::format(
        R"(<a href="#candidate-{0}"><title>{1}</title><circle class="fate {2}{3}" cx="{4}" cy="{5}" r="12"/>)"
        R"(<text class="number" x="{4}" y="{6}" text-anchor="middle">{0}</text><text x="{4}" y="{7}" text-anchor="middle">{8}</text></a>)",
        each.number, text(hover_of(each)), tone_of(each.fate),
        job.winner && job.winner->candidate == each.number ? " winner" : "", x, y, y + 4, y + 25,
        each.speedup ? format_speedup(each.speedup->median) : "");
  }
  return fmt::format(
      "<figure><div class=\"wide\"><svg width=\"{}\" height=\"{}\" role=\"img\">{}{}</svg></div>"
      "<figcaption>Lineage, a round to a column. The winner has a ring.</figcaption></figure>\n",
      width + column / 3, height, edges, nodes);
}

std::string diff_view(std::string_view diff) {
  std::string markup;
  while (!diff.empty()) {
    const std::string_view line = diff.substr(0, diff.find('\n'));
    diff.remove_prefix(std::min(diff.size(), line.size() + 1));
    const bool is_change = (line.starts_with('+') || line.starts_with('-')) && !line.starts_with("+++ ") &&
                           !line.starts_with("--- ");
    markup += is_change ? fmt::format("<{0}>{1}</{0}>\n", line.starts_with('+') ? "ins" : "del", text(line))
                        : text(line) + '\n';
  }
  return markup.empty() ? "" : "<pre>" + markup + "</pre>\n";
}

std::string candidate_view(const Candidate& candidate, bool is_open) {
  return fmt::format(
      "<details{}><summary>{} {} {}</summary>\n<div id=\"candidate-{}\">{}{}{}</div></details>\n",
      is_open ? " open" : "", candidate.number, badge(tone_of(candidate.fate), fate_word(candidate.fate)),
      prose(candidate.idea), candidate.number,
      paragraph(
          fmt::format("Round {}, from {}: {}", candidate.round,
                      candidate.parent == 0 ? "the original" : fmt::format("candidate {}", candidate.parent),
                      describe_fate(candidate))),
      diff_view(candidate.diff), candidate.log.empty() ? "" : "<pre>" + text(candidate.log) + "</pre>\n");
}

}  // namespace

std::string job_view(const Optimization& job) {
  std::string markup = fmt::format("<h1>{}</h1>\n", prose(job_headline(job)));
  for (const std::string& line : describe_job(job)) markup += paragraph(line, "aside");
  if (job.state == JobState::running) {
    markup +=
        fmt::format("<p><progress value=\"{0}\" max=\"{1}\"></progress> {0} of at most {1} candidates</p>\n",
                    job.candidates.size(), job.planned_candidates());
  }
  if (job.pull_request_url.starts_with("https://"))
    markup += "<p>" + link(job.pull_request_url, "The pull request") + "</p>\n";
  if (!job.candidates.empty())
    markup +=
        "<div class=\"charts\">" + progress_chart(job) + lineage_graph(job) + "</div>\n<h2>Candidates</h2>\n";
  for (const Candidate& each : job.candidates)
    markup += candidate_view(each, job.winner && job.winner->candidate == each.number);
  if (!job.strategies.empty()) markup += "<h2>Strategy</h2>\n";
  for (std::size_t index = 0; index < job.strategies.size(); ++index)
    markup += fmt::format("<details><summary>Round {}</summary><pre>{}</pre></details>\n", index + 1,
                          text(job.strategies[index]));
  return job.winner
             ? markup + "<h2>The winner's second measurement</h2>\n" + report_view(job.winner->verification)
             : markup;
}

}  // namespace kernel_gate::html
