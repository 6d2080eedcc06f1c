#include "gate/cli/delivery.hpp"

#include <fmt/format.h>

#include "gate/cli/console.hpp"
#include "gate/cli/flags.hpp"
#include "gate/config/scalars.hpp"
#include "gate/execute/executor.hpp"
#include "gate/judge/judge.hpp"
#include "gate/publish/github/job.hpp"
#include "gate/publish/github/job_files.hpp"
#include "gate/publish/github/pull_requests.hpp"
#include "gate/publish/upload.hpp"
#include "gate/result/report_json.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/system/text.hpp"
#include "reporters/annotations.hpp"
#include "reporters/html/page.hpp"
#include "reporters/junit.hpp"
#include "reporters/markdown.hpp"

namespace kernel_gate {
namespace {

using github::CommentMode;

OutputFiles::Render renderer_of(const Report& report) {
  return [&](const std::string& format) {
    if (format == "json") return write_report_json(report);
    if (format == "html") return render_html(report);
    return format == "junit" ? render_junit(report) : render_markdown(report);
  };
}

/// The flags that choose rows, which give two steps of one job a comment each.
std::string selection_of(const Arguments& arguments) {
  std::string selection;
  for (const char* flag : {"--config", "--workload", "--runtimes", "--dtypes", "--batch-sizes", "--threads",
                           "--device", "--filter", "--shard"})
    selection += fmt::format("{}\n", fmt::join(arguments.all(flag), ","));
  if (arguments.command) selection += fmt::format("{}\n", fmt::join(*arguments.command, " "));
  return selection;
}

}  // namespace

std::vector<Option> output_options() {
  return {{"--json", "FILE", "Write the result as JSON; - for standard output"},
          {"--markdown", "FILE", "Write the report as Markdown; - for standard output"},
          {"--html", "FILE", "Write the report as one self-contained page; - for standard output"},
          {"--junit", "FILE", "Write the report as JUnit XML; - for standard output"}};
}

Option comment_option() {
  return {"--comment", "always|changes|never",
          "When to comment on the pull request (default: always; for a shard, never)"};
}

std::vector<Option> publishing_options() {
  return concatenate(
      {origin_options(),
       {{"--upload", "URL", "Send the result to a dashboard, with the token in KERNEL_GATE_TOKEN"},
        comment_option(),
        {"--leg", "NAME", "Gives this leg of a workflow's matrix its own comment"},
        {"--step", "NAME", "The same for a step of a job (default: the flags that choose rows)"}}});
}

std::vector<Option> origin_options() {
  return {{"--repository", "NAME", "For the dashboard (default: the event's, or that of `origin`)"},
          {"--branch", "NAME", "For the dashboard (default: the event's, or head's)"}};
}

bool name_origin(RunFacts& run, const Arguments& arguments) {
  const auto repository = arguments.one("--repository");
  const auto branch = arguments.one("--branch");
  if (repository) run.repository = trim(*repository);
  if (branch) run.branch = trim(*branch);
  return repository || branch;
}

std::optional<CommentMode> read_comment_mode(const Arguments& arguments) {
  const auto mode = arguments.one("--comment");
  if (!mode) return std::nullopt;
  if (const std::string word = lower_case(*mode); word == "true" || word == "false")
    return word == "true" ? CommentMode::always : CommentMode::never;
  return static_cast<CommentMode>(read_choice(as_node("--comment", {*mode}), {"always", "changes", "never"}));
}

Delivery::Delivery(const Arguments& arguments)
    : arguments_(arguments),
      comment_mode_(read_comment_mode(arguments)),
      files_(arguments, output_options()) {
  if (const auto url = arguments.one("--upload")) require_dashboard_url(*url, "--upload");
}

ExitCode Delivery::show(const Report& report) const {
  // The table comes first, so that a file that cannot be written does not lose the verdict.
  print_report(report, files_.console());
  files_.write(renderer_of(report));
  return report.outcome == Outcome::fail ? ExitCode::gate_failed : ExitCode::passed;
}

void Delivery::identify(Report& report, const github::Event& event) const {
  github::identify(report, event, arguments_.one("--leg").value_or(""),
                   arguments_.one("--step").value_or(selection_of(arguments_)));
}

ExitCode Delivery::publish(const std::function<Report()>& make,
                           const std::optional<github::Event>& event) const {
  const bool has_thread = event && event->kind == github::Event::Kind::pull_request && event->pull_request;
  const CommentMode mode =
      comment_mode_.value_or(arguments_.one("--shard") ? CommentMode::never : CommentMode::always);
  Report report;
  try {
    report = make();
  } catch (Stopped<Report>& stopped) {
    // No backend is told: there are only seconds left, and a newer run may have taken this one's place.
    if (event) identify(stopped.findings, *event);
    name_origin(stopped.findings, arguments_);
    if (event) github::write_job_files(*event, stopped.findings, files_.by_format());
    std::ignore = show(stopped.findings);
    throw;
  } catch (const std::exception& error) {
    if (!has_thread || mode == CommentMode::never) throw;
    identify(report, *event);
    github::retract_comment(*event, report, error.what());
    throw;
  }
  const auto dashboard = arguments_.one("--upload");
  if (event) identify(report, *event);
  name_origin(report, arguments_);
  report = judge(report.record());
  if (!event && !dashboard) return show(report);
  try {
    files_.write_regular(
        renderer_of(report));  // In case the job is cancelled while a backend keeps it waiting.
  } catch (const UsageError&) {
    print_report(report, files_.console());
    throw;
  }

  std::optional<github::Api> api;
  if (event) github::apply_label(api.emplace(*event), *event, report);
  upload(report, dashboard, event.has_value());
  report = judge(report.record());
  if (!event) return show(report);

  if (has_thread) {
    github::post_comment(*api, *event, report, mode);
    report = judge(report.record());
  }
  github::write_job_files(*event, report, files_.by_format());
  print_commands(files_.console(), render_annotations(report));
  return show(report);
}

}  // namespace kernel_gate
