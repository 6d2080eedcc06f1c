#include "gate/cli/console.hpp"
#include "gate/cli/flags.hpp"
#include "gate/pipeline/compare.hpp"

namespace kernel_gate {
namespace {

Report compare_with_progress(const Request& request) {
  ConsoleProgress progress;
  return compare(request, progress);
}

ExitCode run(const Arguments& arguments) {
  const Request request = read_request(arguments);
  require_writable_outputs(arguments);
  return deliver(compare_with_progress(request), arguments);
}

}  // namespace

Subcommand run_command() {
  const std::vector<Option> what{
      {"--base", "REF", "Compare with this (default: the merge base with the default branch)"},
      {"--head", "REF", "Judge this (default: the working tree, untracked files included)"},
      {"--workload", "FILE", "A workload; repeat for more (default: those configured, else those found)",
       true},
      {"--runtimes", "A,B", "Default: pytorch_eager", true},
      {"--dtypes", "A,B", "float32 (default), float16, bfloat16, float64", true},
      {"--batch-sizes", "1,8", "Default: 1", true},
      {"--threads", "1,4", "CPU threads (default: 1)", true},
      {"--device", "auto|cpu|cuda", "Default: auto, a GPU if there is one"},
      {"--filter", "TEXT", "Only the rows whose key contains this"}};
  const std::vector<Option> how{
      {"--base-python", "EXE", "Interpreter for base alone"},
      {"--head-python", "EXE", "Interpreter for head alone"},
      {"--harness", "own|head", "Whose copy of a workload file base runs (default: own)"},
      {"--budget", "60s", "Limit on sampling for the whole run (default: grows with the matrix)"},
      {"--timeout", "120s", "Limit on one step of a workload: import, inputs, a call"},
      {"--seed", "N", "Seed for inputs and order (default: random; it is in the result)"}};
  return {"run", "Measure head against base, and fail on a credible regression",
          concatenate({what, setup_options(), how, policy_options(), output_options()}), run};
}

}  // namespace kernel_gate
