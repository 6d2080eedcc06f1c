#include <fmt/format.h>

#include "gate/cli/flags.hpp"
#include "gate/cli/job_output.hpp"
#include "gate/config/scalars.hpp"
#include "gate/optimize/job_folder.hpp"
#include "gate/result/units.hpp"
#include "gate/system/secrets.hpp"
#include "reporters/job.hpp"
#include "reporters/plain_text.hpp"

namespace kernel_gate {
namespace {

using optimize::JobFolder;

void list_jobs(const Arguments& arguments) {
  if (!arguments.values.empty()) throw UsageError("Name a job, as in `kernel-gate jobs last`.");
  std::vector<Optimization> jobs;
  for (const JobFolder& folder : JobFolder::list(fs::current_path())) {
    try {
      jobs.push_back(folder.read());
    } catch (const UsageError& error) {
      print(stderr, fmt::format("kernel-gate: warning: {}\n", printable_line(error.what())));
    }
  }
  print(stdout, render_job_list(jobs));
}

ExitCode show_jobs(const Arguments& arguments) {
  guard_model_keys();
  const auto id = arguments.one("ID");
  if (const auto days = arguments.one("--prune")) {
    if (arguments.values.size() > 1)
      throw UsageError("--prune takes every old job. Leave the other arguments out.");
    const std::size_t count =
        JobFolder::prune(fs::current_path(), read_count(as_node("--prune", {*days}), 50'000));
    print(stdout, fmt::format("Removed {}.\n", format_count(count, "job")));
    return ExitCode::passed;
  }
  if (!id) {
    list_jobs(arguments);
    return ExitCode::passed;
  }
  const OutputFiles files(arguments, job_file_options());
  JobConsole console(arguments);
  const Optimization job = JobFolder::find(fs::current_path(), *id).read();
  if (const auto number = arguments.one("CANDIDATE")) {
    const Node node{.kind = Node::Kind::scalar, .where = "jobs", .key = "CANDIDATE", .text = *number};
    print(stdout,
          render_candidate(job.candidate(static_cast<int>(read_count(node, std::ssize(job.candidates))))));
  } else {
    show_job(job, files);
  }
  if (const std::string said = console.upload(job); !said.empty())
    print(files.console(), printable_line(said) + '\n');
  return ExitCode::passed;
}

}  // namespace

Subcommand jobs_command() {
  const std::vector<Option> own{
      {.name = "ID", .value_name = "ID", .help = "The start of a job's id, or `last`", .is_optional = true},
      {.name = "CANDIDATE",
       .value_name = "N",
       .help = "Show this candidate's decision, log and diff",
       .is_optional = true},
      {"--prune", "DAYS", "Remove the jobs that have not changed for so long"},
      {"--upload", "URL", "Send the job to a dashboard, with the token in KERNEL_GATE_TOKEN"}};
  return {"jobs", "List this repository's jobs of `optimize`, or show one",
          concatenate({own, job_file_options()}), show_jobs};
}

}  // namespace kernel_gate
