#include "gate/result/json_reading.hpp"

namespace kernel_gate {
namespace {

using Field = JsonField;

constexpr double most_work = 1e30;

SourceLine read_source(const Field& field) {
  SourceLine source;
  source.file = field["file"].text();
  source.line = field["line"].whole<int>(1);
  source.text = field["text"].text();
  return source;
}

Roof read_roof(const Field& field) {
  return {field["bound"].word<Bound>(), field["operations"].number(0, most_work),
          field["bytes"].number(0, most_work), field["limit_seconds"].number()};
}

InputChange read_input(const Field& field) {
  InputChange input{field["differs_in"].word<Aspect>()};
  for (const Side side : both_sides) input.values[side] = field[name_of(side)].text();
  return input;
}

Cause read_cause(const Field& field) {
  Cause cause;
  cause.source = read_source(field["source"]);
  cause.is_removed = field["removed"].flag();
  cause.is_certain = field["certain"].flag();
  cause.added_seconds = field["seconds"].number();
  return cause;
}

Kernel read_kernel(const Field& field) {
  const auto read_size = [](const Field& size) { return size.whole<int>(); };
  Kernel kernel;
  kernel.name = field["name"].text();
  kernel.code = field["code"].text();
  kernel.grid = field["grid"].each(read_size, 3);
  kernel.block = field["block"].each(read_size, 3);
  kernel.shared_bytes = read_size(field["shared_bytes"]);
  kernel.registers = read_size(field["registers"]);
  kernel.spilled_bytes = read_size(field["spilled_bytes"]);
  kernel.occupancy = field["occupancy"].number(0, 1);
  kernel.instructions = read_size(field["instructions"]);
  kernel.float64_instructions = read_size(field["float64_instructions"]);
  kernel.tensor_instructions = read_size(field["tensor_instructions"]);
  return kernel;
}

KernelChange read_kernel_change(const Field& field) {
  KernelChange change;
  for (const Side side : both_sides) change[side] = read_kernel(field[name_of(side)]);
  return change;
}

OpChange read_op(const Field& field) {
  OpChange change;
  for (const Side side : both_sides) {
    Op& op = change.sides[side];
    op.kind = field["kind"].word<OpKind>();
    op.name = field["name"].text();
    op.within = field["within"].text();
    op.source = field["source"].unless_null(read_source).value_or(SourceLine{});
    op.shapes = field["shapes"][name_of(side)].text();
    op.calls = field["calls"][name_of(side)].number();
    op.seconds = field[name_of(side)].number();
    op.roof = field["roofline"].unless_null(read_roof);
    if (!field.has("module")) continue;
    op.module = field["module"].text();
    op.modules = field["modules"].whole<int>();
    op.kernel = field["kernel"].text();
  }
  if (!field.has("touched")) return change;
  change.is_touched = field["touched"].flag();
  change.input = field["input"].unless_null(read_input);
  change.cause = field["cause"].unless_null([](const Field& index) { return index.whole<std::size_t>(); });
  return change;
}

Peaks read_peaks(const Field& field) {
  Peaks peaks;
  const Field rates = field["operations_per_second"];
  for (const std::string& dtype : rates.keys())
    peaks.operations_a_second[dtype] = rates[dtype].number(1, most_work);
  peaks.bandwidths = field["bandwidths"].each([](const Field& entry) {
    return Peaks::Bandwidth{entry["bytes"].number(), entry["bytes_per_second"].number(1, most_work)};
  });
  peaks.launch_seconds = field["launch_seconds"].number();
  return peaks;
}

Suggestion read_suggestion(const Field& field) {
  Suggestion suggestion;
  suggestion.rule = field["rule"].text();
  suggestion.finding = field["finding"].text();
  suggestion.fix = field["fix"].text();
  suggestion.link = field["link"].text();
  suggestion.source = field["source"].unless_null(read_source).value_or(SourceLine{});
  suggestion.most_gain = field["most_gain"].number(0, 1);
  return suggestion;
}

Explanation read_profile(const Field& field, const Field& ops) {
  Explanation explanation;
  explanation.problem = field["problem"].text();
  explanation.metric = field["metric"].word<MetricName>();
  for (const Side side : both_sides) explanation.measured[side] = field[name_of(side)].number();
  explanation.ops = ops.each(read_op);
  if (field.has("causes")) explanation.causes = field["causes"].each(read_cause);
  explanation.peaks = field["peaks"].unless_null(read_peaks);
  explanation.suggestions = field["suggestions"].each(read_suggestion);
  explanation.seconds_taken = field["duration_seconds"].number();
  return explanation;
}

}  // namespace

void json_reading::read_explanation(const Field& field, RowFacts& row) {
  if (field.has("profile")) row.explanation = read_profile(field["profile"], field["ops"]);
  if (field.has("kernels")) row.kernel_changes = field["kernels"].each(read_kernel_change);
}

}  // namespace kernel_gate
