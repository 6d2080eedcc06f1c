#include "reporters/job.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/result/units.hpp"
#include "reporters/markdown.hpp"
#include "reporters/markdown_text.hpp"
#include "reporters/plain_text.hpp"
#include "reporters/summary.hpp"

namespace kernel_gate {
namespace {

constexpr std::size_t longest_reason = 600;

std::string count_fates(const Optimization& job) {
  std::vector<std::string> counts;
  for (const Fate fate : {Fate::kept, Fate::promising, Fate::no_gain, Fate::rejected, Fate::pending}) {
    if (const auto count = std::ranges::count(job.candidates, fate, &Candidate::fate))
      counts.push_back(fmt::format("{} {}{}", count, fate == Fate::no_gain ? "with " : "", fate_word(fate)));
  }
  return fmt::format("{}{}{}", format_count(job.candidates.size(), "candidate"), counts.empty() ? "" : ": ",
                     fmt::join(counts, ", "));
}

std::string name_proposer(const Optimization& job) {
  return job.model.empty() ? fmt::format("`{}`", job.proposer)
                           : fmt::format("`{}` (`{}`)", job.proposer, job.model);
}

std::string speedup_cell(const Candidate& candidate) {
  return candidate.speedup ? format_speedup(candidate.speedup->median) : "";
}

std::string parent_cell(const Candidate& candidate) {
  return candidate.parent == 0 ? "original" : std::to_string(candidate.parent);
}

/// A kernel can get five times as fast, and its caller hardly notice.
std::optional<std::string> describe_host_time(const Report& report) {
  std::vector<double> changes;
  for (const Row& row : report.rows) {
    if (row.metrics.size() > 1 && row.metrics.back().estimate)
      changes.push_back(row.metrics.back().estimate->median);
  }
  if (changes.empty()) return std::nullopt;
  const auto [least, most] = std::ranges::minmax(changes);
  return fmt::format("It is of the GPU's own time. The host's, with launches and a synchronise, read {}{}.",
                     format_change(least), least < most ? " to " + format_change(most) : "");
}

std::string markdown_summary(const Optimization& job) {
  std::string text = fmt::format("## {}\n\n", markdown_prose(job_headline(job), InTable::no, {job.file}));
  for (const std::string& line : describe_job(job))
    text += fmt::format("- {}\n",
                        markdown_prose(shortened(line, longest_reason), InTable::no, {job.file, job.model}));
  return text;
}

std::string markdown_winner(const Optimization& job, std::size_t most_bytes) {
  if (!job.winner) return "";
  const Candidate& winner = job.candidate(job.winner->candidate);
  return fmt::format(
      "\n{}\n\n{}\n{}", markdown_prose(shortened(winner.idea, longest_reason)),
      markdown_block(shortened(winner.diff, most_bytes), "diff"),
      render_markdown(job.winner->verification, {.most_bytes = most_bytes, .opens_passing_rows = true}));
}

}  // namespace

std::string short_id(const std::string& id) {
  return id.substr(0, id.find('-'));
}

std::string branch_of_winner(const Optimization& job) {
  return fmt::format("kernel-gate/{}-{}", short_id(job.id), job.winner->candidate);
}

std::string title_of_winner(const Optimization& job) {
  return fmt::format("Speed up {} by {}", printable_line(job.file), format_speedup(job.gain_of_winner()));
}

std::string describe_speedup(const Speedup& speedup) {
  return fmt::format("{} ({} to {})", format_speedup(speedup.median), format_speedup(speedup.low),
                     format_speedup(speedup.high));
}

std::string fate_word(Fate fate) {
  return fate == Fate::no_gain ? "no gain" : std::string(name_of(fate));
}

std::string describe_fate(const Candidate& candidate) {
  std::string text = fate_word(candidate.fate);
  if (!candidate.check.empty()) text += fmt::format(" by `{}`", candidate.check);
  if (candidate.speedup) text += ", at " + speedup_cell(candidate);
  return fmt::format("{}.{}{}", text, candidate.reason.empty() ? "" : " ",
                     shortened(candidate.reason, longest_reason));
}

std::string job_headline(const Optimization& job) {
  if (job.winner)
    return fmt::format("`{}`: a speed-up of {}{}", job.file, describe_speedup(job.winner->speedup),
                       job.to_beat ? " over its reference" : "");
  if (job.state == JobState::finished)
    return fmt::format("`{}`: no gain was {}", job.file, job.contenders().empty() ? "found" : "confirmed");
  return fmt::format("`{}`: {}", job.file,
                     job.state == JobState::running ? "running" : "stopped without a winner");
}

std::vector<std::string> describe_job(const Optimization& job) {
  std::vector<std::string> lines;
  if (job.winner) {
    lines.push_back(
        fmt::format("That is candidate {} on `{}`, measured again on fresh pairs after it was chosen.",
                    job.winner->candidate, job.workload));
    if (const auto host = describe_host_time(job.winner->verification)) lines.push_back(*host);
  }
  if (const auto gain = job.winner ? job.winner->verification.speedup_over_compiled() : std::nullopt)
    lines.push_back(
        fmt::format("Over the reference under plain torch.compile, it is about {}.", format_speedup(*gain)));
  if (job.to_beat)
    lines.push_back(fmt::format("Speed-ups are over the reference, which the file as it was beats by {}.",
                                describe_speedup(*job.to_beat)));
  if (job.target && job.state != JobState::running) {
    const bool is_met = job.winner && job.winner->speedup.median >= *job.target;
    lines.push_back(
        fmt::format("The target of {} is {}.", format_speedup(*job.target), is_met ? "met" : "missed"));
  }
  lines.push_back(
      fmt::format("The proposer {} gave {}. {}", name_proposer(job), count_fates(job), job.ending));
  lines.push_back(fmt::format("Job {} took {}{} on {}.", short_id(job.id), format_time(job.duration_seconds),
                              job.tokens > 0 ? fmt::format(" and about {} tokens", job.tokens) : "",
                              name_hardware(job.machine)));
  for (const std::string& warning : job.warnings) lines.push_back("Warning: " + warning);
  return lines;
}

std::string render_job_terminal(const Optimization& job, const TerminalStyle& style) {
  constexpr std::size_t longest_idea = 70;
  std::string text;
  if (job.winner) {
    text = fmt::format("{}\n{}\n", printable(job.candidate(job.winner->candidate).diff),
                       render_terminal(job.winner->verification, style));
  }
  std::vector<std::vector<std::string>> cells{{"#", "round", "parent", "decision", "reading", "idea"}};
  for (const Candidate& each : job.candidates) {
    cells.push_back({std::to_string(each.number), std::to_string(each.round), parent_cell(each),
                     fate_word(each.fate), speedup_cell(each),
                     shortened(printable_line(each.idea), longest_idea)});
  }
  const std::vector<std::string> lines = align_columns(cells);
  for (const Candidate& each : job.candidates) {
    if (each.number == 1) text += lines.front() + '\n';
    text += lines.at(static_cast<std::size_t>(each.number)) + '\n';
    if (each.fate == Fate::kept || each.reason.empty()) continue;
    const std::string check = each.check.empty() ? "" : fmt::format("`{}`: ", each.check);
    text += wrap(printable_line(check + shortened(each.reason, longest_reason)), "     ", style.width);
  }
  text += fmt::format("\n{}\n", printable_line(job_headline(job)));
  for (const std::string& line : describe_job(job)) text += wrap(printable_line(line), "  ", style.width);
  return text;
}

std::string render_candidate(const Candidate& candidate) {
  return fmt::format("Candidate {}, from {}: {}\n{}\n{}\n{}", candidate.number, parent_cell(candidate),
                     printable_line(describe_fate(candidate)), printable_line(candidate.idea),
                     quoted_log(candidate.log), printable(candidate.diff));
}

std::string render_job_list(const std::vector<Optimization>& jobs) {
  if (jobs.empty()) return "There is no job yet. Start one with `kernel-gate optimize WORKLOAD`.\n";
  std::vector<std::vector<std::string>> cells{
      {"id", "started", "state", "proposer", "candidates", "speed-up", "file"}};
  for (const Optimization& job : jobs) {
    cells.push_back({short_id(job.id), job.started_at, std::string(name_of(job.state)), job.proposer,
                     std::to_string(job.candidates.size()),
                     job.winner ? format_speedup(job.winner->speedup.median) : "none",
                     printable_line(job.file)});
  }
  return fmt::format("{}\n", fmt::join(align_columns(cells), "\n"));
}

std::string render_job_markdown(const Optimization& job) {
  std::string text = markdown_summary(job) + markdown_winner(job, SIZE_MAX);
  if (job.candidates.empty()) return text;
  text += "\n### Candidates\n\n| # | Round | Parent | Idea | Decision |\n|---|---|---|---|---|\n";
  for (const Candidate& each : job.candidates) {
    text += fmt::format("| {} | {} | {} | {} | {} |\n", each.number, each.round, parent_cell(each),
                        markdown_prose(each.idea, InTable::yes),
                        markdown_prose(describe_fate(each), InTable::yes));
  }
  return text;
}

std::string render_pull_request(const Optimization& job) {
  constexpr std::size_t bytes_a_part = 25'000;  // Of 65,536.
  return markdown_summary(job) + markdown_winner(job, bytes_a_part);
}

}  // namespace kernel_gate
