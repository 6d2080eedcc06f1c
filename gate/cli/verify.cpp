#include "gate/workflows/verify.hpp"

#include "gate/cli/audit_flags.hpp"
#include "gate/cli/console.hpp"
#include "gate/cli/delivery.hpp"
#include "gate/cli/flags.hpp"
#include "gate/optimize/scoring.hpp"
#include "gate/remote/any_executor.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/system/json.hpp"
#include "reporters/score.hpp"

namespace kernel_gate {
namespace {

Request read_verification(const Arguments& arguments) {
  Request request = read_request(arguments);
  read_audit(arguments, request);
  return request;
}

Report verify_with_progress(const Arguments& arguments, const Sides<std::string>& files) {
  Request request = read_verification(arguments);
  ConsoleProgress progress;
  return verify(std::move(request), files, any_executor(), progress);
}

Score score_with_progress(Arguments arguments, const Sides<std::string>& folders) {
  const Request request = read_verification(arguments);
  arguments.values.erase("--json");
  ConsoleProgress progress;
  return optimize::score_samples(request, folders, dump_json(arguments.values), any_executor(), progress);
}

ExitCode verify_folders(const Arguments& arguments, const Sides<std::string>& folders) {
  for (const Option& option : output_options()) {
    if (option.name != "--json" && arguments.one(option.name))
      throw UsageError(option.name + ": a folder's score is written only as a table, or with --json.");
  }
  const OutputFiles output(arguments, {figures_option()});
  const Score score = score_with_progress(arguments, folders);
  output.deliver(render_score(score), write_score_json(score));
  return score.are_all_samples_accepted() ? ExitCode::passed : ExitCode::gate_failed;
}

ExitCode run_verify(const Arguments& arguments) {
  const auto reference = arguments.one("--reference");
  const auto candidate = arguments.one("--candidate");
  if (!reference || !candidate)
    throw UsageError("Name both files, as in `kernel-gate verify --reference slow.py --candidate fast.py`.");
  if (fs::is_directory(*reference) || fs::is_directory(*candidate))
    return verify_folders(arguments, {*reference, *candidate});
  const Delivery delivery(arguments);
  return delivery.show(verify_with_progress(arguments, {*reference, *candidate}));
}

}  // namespace

Subcommand verify_command() {
  std::vector<Option> options = concatenate(
      {{{"--reference", "FILE", "The workload or KernelBench problem that is trusted, or a folder of them"},
        {"--candidate", "FILE",
         "Its rewrite, which need only define `run` or `ModelNew`, or a folder of them"}},
       verification_options(),
       output_options()});
  return {"verify", "Decide whether a rewritten kernel is correct, and its speed honest", std::move(options),
          run_verify};
}

}  // namespace kernel_gate
