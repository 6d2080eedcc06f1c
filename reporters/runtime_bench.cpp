#include "reporters/runtime_bench.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/result/units.hpp"
#include "reporters/plain_text.hpp"
#include "reporters/summary.hpp"

namespace kernel_gate {
namespace {

std::string describe_configuration(const Configuration& row) {
  return printable_line(fmt::format(
      "{}{}, {}, batch {}, {}, {}", row.workload, row.case_name ? ", " + *row.case_name : "", row.dtype,
      row.batch_size, format_count(static_cast<std::size_t>(row.threads), "thread"), name_of(row.device)));
}

std::vector<std::string> cells_of(const BenchLine& line) {
  const auto& change = line.estimate;
  return {"  " + line.configuration.runtime,
          std::string(line.verdict ? name_of(*line.verdict) : "baseline"),
          line.seconds ? format_time(*line.seconds) : "",
          change ? format_change(change->median) : "",
          change ? fmt::format("{} to {}", format_change(change->low), format_change(change->high)) : "",
          std::string(change ? name_of(line.outputs) : ""),
          format_figure(line.items_a_second),
          format_figure(line.cost_of_a_million)};
}

}  // namespace

std::string render_runtime_bench(const RuntimeBench& bench) {
  std::vector<std::vector<std::string>> cells{{"  runtime", "verdict", "call", "change", "interval",
                                               "outputs", "items/s",
                                               bench.price_an_hour ? "cost per million" : ""}};
  for (const BenchLine& line : bench.lines) cells.push_back(cells_of(line));
  const std::vector<std::string> aligned = align_columns(cells);
  std::string text = aligned.front() + "\n";
  std::string messages;
  for (std::size_t index = 0; index < bench.lines.size(); ++index) {
    const BenchLine& line = bench.lines[index];
    if (!line.verdict) text += describe_configuration(line.configuration) + "\n";
    text += aligned[index + 1] + "\n";
    if (!line.message.empty())
      messages += wrap(printable_line(line.configuration.key() + ": " + line.message), "", line_width);
  }
  for (const std::string& warning : bench.warnings)
    messages += wrap(printable_line("Warning: " + warning), "", line_width);
  return fmt::format("{}\n{}{}.\n", text, messages, printable_line(name_hardware(bench.machine)));
}

}  // namespace kernel_gate
