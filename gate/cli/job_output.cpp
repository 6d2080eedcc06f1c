#include "gate/cli/job_output.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "gate/publish/upload.hpp"
#include "gate/system/secrets.hpp"
#include "gate/system/text.hpp"
#include "reporters/html/page.hpp"
#include "reporters/job.hpp"
#include "reporters/plain_text.hpp"

namespace kernel_gate {
namespace {

/// Ctrl-C ends the wait.
std::string read_answer() {
  const Descriptor input(dup(STDIN_FILENO));
  while (!input.becomes_readable()) continue;
  std::array<char, 256> line{};
  return read(input.get(), line.data(), line.size() - 1) > 0 ? lower_case(trim(line.data())) : "n";
}

}  // namespace

std::vector<Option> job_file_options() {
  return {{"--json", "FILE", "Write the job as JSON; - for standard output"},
          {"--markdown", "FILE", "Write its report as Markdown; - for standard output"},
          {"--html", "FILE", "Write it as one self-contained page; - for standard output"}};
}

void show_job(const Optimization& job, const OutputFiles& files) {
  print(files.console(), render_job_terminal(job, style_of(files.console())));
  files.write([&](const std::string& format) {
    if (format == "json") return write_job_json(job);
    return format == "html" ? render_html(job) : render_job_markdown(job);
  });
}

JobConsole::JobConsole(const Arguments& arguments)
    : dashboard_(arguments.one("--upload")), asks_(!arguments.one("--yes") && isatty(STDIN_FILENO) == 1) {
  if (!dashboard_) return;
  require_dashboard_url(*dashboard_, "--upload");
  if (!environment_variable("KERNEL_GATE_TOKEN"))
    throw UsageError("--upload: put a `ci` token of the dashboard in KERNEL_GATE_TOKEN.");
}

void JobConsole::saved(const Optimization& job) {
  const auto decided = static_cast<std::size_t>(
      std::ranges::find(job.candidates, Fate::pending, &Candidate::fate) - job.candidates.begin());
  if (!told_) {
    progress_.say(fmt::format("Job {} rewrites {}, with the proposer `{}`.\n", short_id(job.id), job.file,
                              job.proposer));
  }
  for (std::size_t index = told_.value_or(decided); index < decided; ++index) {
    progress_.say(
        printable_line(fmt::format("Candidate {}: {}", index + 1, describe_fate(job.candidates[index]))) +
        '\n');
  }
  told_ = decided;
  if (!dashboard_failed_ && job.state == JobState::running) upload(job);
}

bool JobConsole::approves(const std::string& reference) {
  progress_.say(
      fmt::format("\nThe reference and its inputs, which every candidate must match:\n\n{}\n", reference));
  if (!asks_) return true;
  progress_.say("Freeze them, and start the search? [Y/n] ");
  const std::string answer = read_answer();
  return answer.empty() || answer.starts_with('y');
}

std::string JobConsole::upload(const Optimization& job) {
  if (!dashboard_) return "";
  try {
    return "On the dashboard: " + send_job(*dashboard_, job.id, redact(write_job_json(job)));
  } catch (const BackendError& error) {
    dashboard_failed_ = true;
    return fmt::format(
        "Warning: the job was not uploaded, as the dashboard {}. To try again: kernel-gate jobs {} --upload "
        "{}",
        error.what(), short_id(job.id), *dashboard_);
  }
}

}  // namespace kernel_gate
