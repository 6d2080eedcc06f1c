#include "gate/workflows/calibrate.hpp"

#include "gate/cli/audit_flags.hpp"
#include "gate/cli/console.hpp"
#include "gate/cli/flags.hpp"
#include "gate/cli/output_files.hpp"
#include "gate/config/scalars.hpp"
#include "gate/remote/any_executor.hpp"
#include "reporters/calibration.hpp"

namespace kernel_gate {
namespace {

Calibration calibrate_with_progress(const Arguments& arguments) {
  const auto runs = read_count(as_node("--runs", {arguments.one("--runs").value_or("3")}), 1000);
  const double slowdown =
      read_percentage(as_node("--slowdown", {arguments.one("--slowdown").value_or("5%")}));
  ConsoleProgress progress;
  return calibrate(read_confinable_request(arguments), static_cast<int>(runs), slowdown, any_executor(),
                   progress);
}

ExitCode run_calibration(const Arguments& arguments) {
  const OutputFiles output(arguments, {figures_option()});
  const Calibration calibration = calibrate_with_progress(arguments);
  output.deliver(render_calibration(calibration), write_calibration_json(calibration));
  return ExitCode::passed;
}

}  // namespace

Subcommand calibrate_command() {
  const std::vector<Option> own{{"--runs", "N", "Runs of each kind (default: 3)"},
                                {"--slowdown", "5%", "The slowdown to inject"},
                                figures_option()};
  std::vector<Option> thresholds = policy_options();
  std::erase_if(thresholds, [](const Option& option) { return option.name == "--strict"; });
  return {"calibrate",
          "Measure this machine's noise and false alarms on your workloads, and suggest settings",
          concatenate({own, matrix_options(), setup_options(), limit_options(), thresholds,
                       optional_sandbox_options()}),
          run_calibration, true};
}

}  // namespace kernel_gate
