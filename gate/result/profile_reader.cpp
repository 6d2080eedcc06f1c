// Profiles, alone and as the explanation of a row.
#include "gate/result/json_reading.hpp"
#include "gate/result/profile.hpp"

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

/// What names it, without its figures.
Op read_op(const Field& field) {
  Op op;
  op.kind = field["kind"].word<OpKind>();
  op.name = field["name"].text();
  op.within = field["within"].text();
  op.source = field["source"].unless_null(read_source).value_or(SourceLine{});
  op.roof = field["roofline"].unless_null(read_roof);
  if (!field.has("module")) return op;
  op.module = field["module"].text();
  op.modules = field["modules"].whole<int>();
  return op;
}

OpChange read_op_change(const Field& field) {
  OpChange change;
  for (const Side side : both_sides) {
    Op& op = change.sides[side] = read_op(field);
    op.shapes = field["shapes"][name_of(side)].text();
    op.calls = field["calls"][name_of(side)].number();
    op.seconds = field[name_of(side)].number();
    if (field.has("kernel")) op.kernel = field["kernel"].text();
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

Explanation read_both_profiles(const Field& field, const Field& ops) {
  Explanation explanation;
  explanation.problem = field["problem"].text();
  explanation.metric = field["metric"].word<MetricName>();
  for (const Side side : both_sides) explanation.measured[side] = field[name_of(side)].number();
  explanation.ops = ops.each(read_op_change);
  if (field.has("causes")) explanation.causes = field["causes"].each(read_cause);
  explanation.peaks = field["peaks"].unless_null(read_peaks);
  explanation.suggestions = field["suggestions"].each(read_suggestion);
  explanation.seconds_taken = field["duration_seconds"].number();
  return explanation;
}

DeviceWork read_work(const Field& field) {
  return {field["name"].text(), field["calls"].number(), field["seconds"].number(),
          field["counters"].unless_null([](const Field& counters) {
            return Counters{counters["dram_throughput"].number(), counters["sm_throughput"].number(),
                            counters["occupancy"].number()};
          })};
}

ProfiledOp read_profiled_op(const Field& field) {
  ProfiledOp entry{read_op(field), field["host_seconds"].number(), field["synchronisations"].number(),
                   field["kernels"].each(read_work)};
  entry.op.shapes = field["shapes"].text();
  entry.op.calls = field["calls"].number();
  entry.op.seconds = field["seconds"].number();
  return entry;
}

DeviceSummary read_device_summary(const Field& field) {
  return {field["busy_seconds"].number(),     field["kernels"].number(),
          field["copies"].number(),           field["copy_seconds"].number(),
          field["synchronisations"].number(), field["synchronisation_seconds"].number()};
}

Profile read_profile(const Field& field) {
  constexpr std::size_t most_ops = 1'000'000;
  Profile profile{json_reading::read_configuration(field), field["problem"].text(), field["log"].text()};
  profile.seconds = field["seconds"].number();
  profile.traced_calls = field["traced_calls"].whole<std::size_t>();
  profile.ops = field["ops"].each(read_profiled_op, most_ops);
  profile.device = field["gpu"].unless_null(read_device_summary);
  profile.peaks = field["peaks"].unless_null(read_peaks);
  for (const char* place : Names<MemoryPlace>::all) {
    if (field["memory"].has(place))
      profile.peak_bytes[*from_name<MemoryPlace>(place)] = field["memory"][place].number();
  }
  profile.suggestions = field["suggestions"].each(read_suggestion);
  profile.notes = field["notes"].each(&Field::text);
  return profile;
}

}  // namespace

ProfileRun read_profile_json(std::string_view text) {
  const nlohmann::json json = json_reading::parse(text);
  const Field field(json, "");
  return {json_reading::read_machine(field["machine"]), json_reading::read_revision(field["revision"]),
          field["warnings"].each(&Field::text), field["results"].each(read_profile),
          field["price_per_hour"].unless_null([](const Field& price) { return price.number(); })};
}

void json_reading::read_explanation(const Field& field, RowFacts& row) {
  if (field.has("profile")) row.explanation = read_both_profiles(field["profile"], field["ops"]);
  if (field.has("kernels")) row.kernel_changes = field["kernels"].each(read_kernel_change);
}

}  // namespace kernel_gate
