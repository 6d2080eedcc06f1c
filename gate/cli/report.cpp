#include "gate/cli/flags.hpp"
#include "gate/judge/judge.hpp"
#include "gate/result/report_json.hpp"
#include "gate/system/files.hpp"

namespace kernel_gate {
namespace {

constexpr std::size_t largest_result_bytes = std::size_t{64} << 20U;

ExitCode report_again(const Arguments& arguments) {
  const Config flags = read_request(arguments).flags;
  require_writable_outputs(arguments);
  const std::string file = arguments.one("FILE").value();
  Report report = read_report_json(read_input_file(file, largest_result_bytes), file);
  report.strict = flags.strict.value_or(report.strict);
  for (Row& row : report.rows) {
    for (Metric& metric : row.metrics)
      metric.thresholds = revise_thresholds(metric, row.configuration.device, flags.scope.settings);
  }
  judge(report);
  return deliver(report, arguments);
}

}  // namespace

Subcommand report_command() {
  return {"report", "Judge and show a saved result again, also under other thresholds",
          concatenate({{{"FILE", "FILE", "A result from `run --json`"}}, policy_options(), output_options()}),
          report_again};
}

}  // namespace kernel_gate
