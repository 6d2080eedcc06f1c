#include "gate/workflows/run.hpp"

#include "gate/cli/audit_flags.hpp"
#include "gate/cli/console.hpp"
#include "gate/cli/delivery.hpp"
#include "gate/cli/flags.hpp"
#include "gate/judge/judge.hpp"
#include "gate/plan/new_run.hpp"
#include "gate/publish/github/job.hpp"
#include "gate/remote/any_executor.hpp"
#include "gate/result/usage_error.hpp"

namespace kernel_gate {
namespace {

Report compare_with_progress(const Request& request, bool joins_history) {
  ConsoleProgress progress;
  return run_gate(request, joins_history, any_executor(), progress);
}

Report report_on_empty_push(const std::string& commit) {
  Measurements run{new_run()};
  for (const Side side : both_sides) run.revisions[side].commit = commit;
  run.notes.emplace_back("This push brings no change that can be compared.");
  return judge({run});
}

Report compare_for_event(Request request, bool joins_history, const github::Event& event) {
  if (event.is_deletion) return report_on_empty_push(event.base_commit);
  const bool names_sides = request.flags.refs.base || request.flags.refs.head;
  const std::vector<std::string> warnings = github::adapt_request(request, event);
  if (event.kind == github::Event::Kind::push && !names_sides &&
      request.flags.refs.base->value == event.commit)
    return report_on_empty_push(event.commit);
  Report report = compare_with_progress(request, joins_history);
  for (const std::string& warning : warnings) report.warn(warning);
  return report;
}

void read_trust(const Arguments& arguments, Request& request) {
  if (arguments.one("--audit")) {
    read_audit(arguments, request);
    request.enforce_base = true;
    return;
  }
  for (const Option& option : check_options()) {
    if (!arguments.all(option.name).empty())
      throw UsageError(option.name + ": it belongs to an audit. Add --audit.");
  }
  request.sandbox = read_sandbox(arguments);
}

ExitCode run(const Arguments& typed) {
  Arguments arguments = typed;
  if (const auto text = typed.all("--command"); !text.empty()) {
    if (typed.command) throw UsageError("--command: there is another command after `--`. Keep one.");
    arguments.command = split_command(as_node("--command", text));
  }
  const Delivery delivery(arguments);
  const auto event = github::current_event();
  return delivery.publish(
      [&] {
        Request request = read_request(arguments);
        read_trust(arguments, request);
        // Shards are uploaded by `merge`.
        const bool joins_history =
            arguments.one("--upload") || (request.shard && event && event->kind == github::Event::Kind::push);
        return event ? compare_for_event(request, joins_history, *event)
                     : compare_with_progress(request, joins_history);
      },
      event);
}

}  // namespace

Subcommand run_command() {
  const std::vector<Option> what{
      {"--base", "REF", "Compare with this (default: the merge base with the default branch)"},
      {"--head", "REF", "Judge this (default: the working tree, untracked files included)"},
      {"--command", "TEXT", "The same as the words after `--`, in one string"},
      {"--shard", "I/N", "Only the Ith of N parts of the matrix; `merge` joins them"},
      {"--gpu-shards", "K", "The last K shards take the rows that need a GPU, and no others"}};
  const std::vector<Option> how{
      {"--base-python", "EXE", "Interpreter for base alone"},
      {"--head-python", "EXE", "Interpreter for head alone"},
      {"--base-with", "PACKAGE==1", "A package for base alone; without --base, base is the working tree",
       true},
      {"--head-with", "PACKAGE==2", "The same for head; without a version, the newest", true},
      {"--harness", "own|head", "Whose copy of a workload file base runs (default: own)"},
      {"--time-all", "", "Also time the rows that the change provably cannot reach"},
      {"--explain", "5", "The most slower rows that are profiled; 0 for none"},
      seed_option()};
  return {"run", "Measure head against base, and fail on a credible regression",
          concatenate({what,
                       matrix_options(),
                       setup_options(),
                       limit_options(),
                       how,
                       policy_options(),
                       memory_options(),
                       {{"--enforce-base", "",
                         "Let nothing loosen base's configuration (default under GitHub Actions)"}},
                       {{"--audit", "", "Trust nothing of head: check it as `verify` does, against base"},
                        sandbox_option()},
                       audit_options(),
                       output_options(),
                       publishing_options()}),
          run, true};
}

}  // namespace kernel_gate
