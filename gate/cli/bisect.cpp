#include "gate/workflows/bisect.hpp"

#include "gate/cli/console.hpp"
#include "gate/cli/flags.hpp"
#include "gate/cli/output_files.hpp"
#include "reporters/bisection.hpp"

namespace kernel_gate {
namespace {

Bisection bisect_with_progress(const Arguments& arguments) {
  Request request = read_request(arguments);
  request.flags.refs = {Located{arguments.one("GOOD").value(), "GOOD"},
                        Located{arguments.one("BAD").value(), "BAD"}};
  ConsoleProgress progress;
  return bisect(request, local_executor(), progress);
}

ExitCode run_bisect(const Arguments& arguments) {
  const OutputFiles files(arguments, {figures_option()});
  const Bisection bisection = bisect_with_progress(arguments);
  files.deliver(render_bisection(bisection), write_bisection_json(bisection));
  return bisection.finding == BisectFinding::nothing ? ExitCode::gate_failed : ExitCode::passed;
}

}  // namespace

Subcommand bisect_command() {
  const std::vector<Option> own{{"GOOD", "REF", "A commit that is fast"},
                                {"BAD", "REF", "A later one that is slow"},
                                {"--band", "2%", "Changes within this count as equivalent"},
                                {"--probability", "0.95", "How sure each verdict must be"},
                                figures_option()};
  return {"bisect", "Find the first slow commit between two",
          concatenate({own, matrix_options(), setup_options(), limit_options()}), run_bisect, true};
}

}  // namespace kernel_gate
