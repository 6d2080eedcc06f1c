#include "gate/workflows/bench.hpp"

#include "gate/cli/audit_flags.hpp"
#include "gate/cli/console.hpp"
#include "gate/cli/flags.hpp"
#include "gate/cli/output_files.hpp"
#include "gate/config/runtimes.hpp"
#include "gate/config/scalars.hpp"
#include "gate/remote/any_executor.hpp"
#include "reporters/runtime_bench.hpp"

namespace kernel_gate {
namespace {

RuntimeBench bench_with_progress(const Arguments& arguments) {
  const Request request = read_confinable_request(arguments);
  const std::vector<Located>& named = request.flags.scope.axes.runtimes;
  std::string baseline = named.size() > 1 ? named.front().value : default_runtime;
  if (const auto typed = arguments.one("--baseline"))
    baseline = read_runtime(as_node("--baseline", {*typed}));
  const auto price = arguments.one("--price");
  ConsoleProgress progress;
  return bench_runtimes(request, baseline,
                        price ? std::optional(read_price(as_node("--price", {*price}))) : std::nullopt,
                        any_executor(), progress);
}

ExitCode run_bench(const Arguments& arguments) {
  const OutputFiles output(arguments, {figures_option()});
  const RuntimeBench bench = bench_with_progress(arguments);
  output.deliver(render_runtime_bench(bench), write_runtime_bench_json(bench));
  return bench.has_failed ? ExitCode::gate_failed : ExitCode::passed;
}

}  // namespace

Subcommand bench_command() {
  const std::vector<Option> own{
      {"--baseline", "RUNTIME",
       "What the others are judged against (default: the first of --runtimes, or pytorch_eager)"},
      {"--price", "2.50", "The machine's price an hour, for the cost of a million items"},
      {"--band", "2%", "Differences within this count as equivalent"},
      figures_option()};
  return {"bench", "Compare runtimes with each other, on the working tree",
          concatenate({own, matrix_options(), setup_options(), limit_options(), optional_sandbox_options()}),
          run_bench};
}

}  // namespace kernel_gate
