#include "gate/workflows/bisect.hpp"

#include "gate/cli/audit_flags.hpp"
#include "gate/cli/console.hpp"
#include "gate/cli/flags.hpp"
#include "gate/cli/output_files.hpp"
#include "gate/remote/any_executor.hpp"
#include "reporters/bisection.hpp"

namespace kernel_gate {
namespace {

Bisection bisect_with_progress(const Arguments& arguments) {
  Request request = read_confinable_request(arguments);
  request.flags.refs = {Located{arguments.one("GOOD").value(), "GOOD"},
                        Located{arguments.one("BAD").value(), "BAD"}};
  ConsoleProgress progress;
  return bisect(request, arguments.one("--package").value_or(""), any_executor(), progress);
}

ExitCode run_bisect(const Arguments& arguments) {
  const OutputFiles files(arguments, {figures_option()});
  const Bisection bisection = bisect_with_progress(arguments);
  files.deliver(render_bisection(bisection), write_bisection_json(bisection));
  return bisection.finding == BisectFinding::nothing ? ExitCode::gate_failed : ExitCode::passed;
}

}  // namespace

Subcommand bisect_command() {
  const std::vector<Option> own{
      {"GOOD", "REF", "A commit that is fast"},
      {"BAD", "REF", "A later one that is slow"},
      {"--package", "NAME", "GOOD and BAD are versions of this package, and the working tree is run"},
      {"--explain", "1", "0 turns the search for the slow line off"},
      seed_option(),
      figures_option()};
  return {"bisect", "Find the first slow commit, or release of a package, between two",
          concatenate({own, matrix_options(), setup_options(), limit_options(), policy_options(),
                       memory_options(), optional_sandbox_options()}),
          run_bisect, true};
}

}  // namespace kernel_gate
