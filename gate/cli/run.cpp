#include "gate/cli/console.hpp"
#include "gate/cli/delivery.hpp"
#include "gate/cli/flags.hpp"
#include "gate/github/job.hpp"
#include "gate/pipeline/compare.hpp"

namespace kernel_gate {
namespace {

Report compare_with_progress(const Request& request) {
  ConsoleProgress progress;
  return compare(request, progress);
}

Report report_on_deletion(const github::Event& event) {
  Report report = blank_report();
  for (const Side side : both_sides) report.revisions[side].commit = event.base_commit;
  report.warn("This push deleted its branch, so there is nothing to compare.");
  return report;
}

ExitCode run(const Arguments& arguments) {
  Request request = read_request(arguments);
  const Delivery delivery(arguments);
  const auto event = github::current_event();
  if (event && event->is_deletion) return delivery.publish(report_on_deletion(*event), event);
  const auto warnings = event ? github::adapt_request(request, *event) : std::vector<std::string>{};
  Report report = compare_with_progress(request);
  for (const std::string& warning : warnings) report.warn(warning);
  return delivery.publish(std::move(report), event);
}

}  // namespace

Subcommand run_command() {
  const std::vector<Option> what{
      {"--base", "REF", "Compare with this (default: the merge base with the default branch)"},
      {"--head", "REF", "Judge this (default: the working tree, untracked files included)"},
      {"--shard", "I/N", "Only the Ith of N parts of the matrix; `merge` joins them"},
      {"--gpu-shards", "K", "The last K shards take the rows that need a GPU, and no others"}};
  const std::vector<Option> how{
      {"--base-python", "EXE", "Interpreter for base alone"},
      {"--head-python", "EXE", "Interpreter for head alone"},
      {"--harness", "own|head", "Whose copy of a workload file base runs (default: own)"},
      {"--seed", "N", "Seed for inputs and order (default: random; it is in the result)"}};
  return {"run", "Measure head against base, and fail on a credible regression",
          concatenate({what,
                       matrix_options(),
                       setup_options(),
                       limit_options(),
                       how,
                       policy_options(),
                       {{"--enforce-base", "",
                         "Let nothing loosen base's configuration (default under GitHub Actions)"}},
                       output_options(),
                       publishing_options()}),
          run};
}

}  // namespace kernel_gate
