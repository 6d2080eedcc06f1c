#include "gate/workflows/verify.hpp"

#include "gate/cli/audit_flags.hpp"
#include "gate/cli/console.hpp"
#include "gate/cli/delivery.hpp"
#include "gate/cli/flags.hpp"
#include "gate/remote/any_executor.hpp"
#include "gate/result/usage_error.hpp"

namespace kernel_gate {
namespace {

Report verify_with_progress(const Arguments& arguments) {
  const auto reference = arguments.one("--reference");
  const auto candidate = arguments.one("--candidate");
  if (!reference || !candidate)
    throw UsageError("Name both files, as in `kernel-gate verify --reference slow.py --candidate fast.py`.");
  Request request = read_request(arguments);
  read_audit(arguments, request);
  ConsoleProgress progress;
  return verify(std::move(request), {*reference, *candidate}, any_executor(), progress);
}

ExitCode run_verify(const Arguments& arguments) {
  const Delivery delivery(arguments);
  return delivery.show(verify_with_progress(arguments));
}

}  // namespace

Subcommand verify_command() {
  std::vector<Option> options =
      concatenate({{{"--reference", "FILE", "The workload or KernelBench problem that is trusted"},
                    {"--candidate", "FILE", "Its rewrite, which need only define `run` or `ModelNew`"}},
                   verification_options(),
                   output_options()});
  return {"verify", "Decide whether a rewritten kernel is correct, and its speed honest", std::move(options),
          run_verify};
}

}  // namespace kernel_gate
