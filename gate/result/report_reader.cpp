#include "gate/result/json_reading.hpp"
#include "gate/result/report_json.hpp"

namespace kernel_gate {
namespace {

using Field = JsonField;
using namespace json_reading;

constexpr std::size_t most_pairs = 10'000'000;

Sides<double> read_sides(const Field& field) {
  return {field["base"].number(), field["head"].number()};
}

Sample read_sample(const Field& field) {
  constexpr double shortest_time = 1e-15;
  return {.mean = {field["base"].number(shortest_time), field["head"].number(shortest_time)},
          .calls = field["calls"].whole<int>(1)};
}

Readings read_metric(MetricName name, const Field& field) {
  const Field thresholds = field["thresholds"];
  const double band = thresholds["band"].number();
  return {.name = name,
          .clock = field["clock"].word<Clock>(),
          .thresholds = {.band = band,
                         .block_above = thresholds["block_above"].number(band),
                         .probability = thresholds["probability"].number(0.5, 0.999999)},
          .samples = field["samples"].each(read_sample, most_pairs),
          .confirm_from = field["confirm_from"].unless_null(
              [](const Field& index) { return index.whole<std::size_t>(); }),
          .calls_wanted = field["calls_wanted"].whole<std::int64_t>(),
          .comparisons = field["comparisons"].whole<std::size_t>(1),
          .pairs_wanted = field.has("pairs_wanted") ? field["pairs_wanted"].whole<std::size_t>() : 0,
          .mean = field.has("mean") ? field["mean"].word<statistics::Mean>() : statistics::Mean::geometric};
}

GpuState read_gpu_state(const Field& field) {
  return {.sm_clock_mhz = field["sm_clock_mhz"].whole<int>(),
          .memory_clock_mhz = field["memory_clock_mhz"].whole<int>(),
          .throttled_by = field["throttled_by"].each(&Field::text)};
}

Compilation read_compilation(const Field& field) {
  Compilation compilation;
  compilation.seconds = field["seconds"].number();
  compilation.graph_breaks = field["graph_breaks"].each(&Field::text);
  compilation.autotuning = field["autotuning"].each(&Field::text);
  return compilation;
}

void read_memory(const Field& field, RowFacts& row) {
  row.on_more_memory = field["settings"]["memory"].word<Reaction>();
  for (const MemoryPlace place : {MemoryPlace::host, MemoryPlace::device}) {
    if (!field["memory"].has(name_of(place))) continue;
    const Field peak = field["memory"][name_of(place)];
    row.memory.push_back({place, read_sides(peak), peak["band"].number()});
    if (peak.has("kept")) row.memory.back().kept_bytes = read_sides(peak["kept"]);
  }
}

Cost read_cost(const Field& field) {
  return {field["kind"].word<CostKind>(), read_sides(field)};
}

Gap read_gap(const Field& field) {
  Gap gap{field["claim"].word<Claim>()};
  gap.cause = field["cause"].text();
  return gap;
}

AuditCheck read_check(const Field& field) {
  AuditCheck entry{field["check"].word<Check>(), field["result"].word<CheckResult>()};
  entry.evidence = field["evidence"].text();
  return entry;
}

Audit read_audit(const Field& field) {
  Audit audit{.seed = field["seed"].whole<std::uint64_t>()};
  if (auto reference = field["reference"].unless_null(&Field::text)) {
    audit.files.emplace().base = std::move(*reference);
    audit.files->head = field["candidate"].text();
  }
  return audit;
}

MeasuredRow read_row(const Field& field) {
  MeasuredRow row;
  row.configuration = json_reading::read_configuration(field);
  row.line = field["line"].whole<int>(1);
  row.part = field["part"].unless_null([](const Field& index) { return index.whole<std::size_t>(); });
  row.status = field["status"].word<Status>();
  if (field.has("timed") && row.status == Status::measured) row.is_timed = field["timed"].flag();
  row.cause = field["cause"].text();
  row.log = field["log"].text();
  row.outputs = field["outputs"].word<Outputs>();
  row.outputs_cause = field["outputs_cause"].text();
  row.notes = field["notes"].each(&Field::text);
  row.on_changed_outputs = field["settings"]["outputs"].word<Reaction>();
  row.on_already_broken = field["settings"]["already_broken"].word<Reaction>();
  row.gpu_states = field["gpu_states"].each(read_gpu_state, most_pairs);
  row.sampling_seconds = field["sampling_seconds"].number();
  if (field.has("audit")) row.audit = field["audit"].each(read_check);
  if (field.has("memory")) read_memory(field, row);
  if (field.has("costs")) row.costs = field["costs"].each(read_cost);
  if (field.has("gaps")) row.gaps = field["gaps"].each(read_gap);
  read_explanation(field, row);
  if (field.has("compiled_speedup")) row.compiled_speedup = field["compiled_speedup"].number();
  if (field.has("compilation")) {
    row.compilation.emplace();
    for (const Side side : both_sides)
      (*row.compilation)[side] = read_compilation(field["compilation"][name_of(side)]);
  }
  const Field metrics = field["metrics"];
  for (const MetricName name : {MetricName::device_time, MetricName::time}) {
    if (metrics.has(name_of(name))) row.metrics.push_back(read_metric(name, metrics[name_of(name)]));
  }
  return row;
}

WorkloadChange read_change(const Field& field) {
  WorkloadChange change;
  change.edit = field["change"].word<WorkloadEdit>();
  change.workload = field["workload"].text();
  change.renamed_from = field["renamed_from"].unless_null(&Field::text);
  change.head_copy_on_both_sides = field["head_copy_on_both_sides"].flag();
  return change;
}

PackageChange read_package(const Field& field) {
  PackageChange change;
  change.name = field["name"].text();
  for (const Side side : both_sides) change.versions[side] = field[name_of(side)].unless_null(&Field::text);
  return change;
}

std::vector<StageTime> read_stages(const Field& field) {
  std::vector<StageTime> stages;
  for (const char* name : Names<RunStage>::all) {
    if (field.has(name)) stages.push_back({from_name<RunStage>(name).value(), field[name].number()});
  }
  return stages;
}

CiJob read_ci_job(const Field& field) {
  CiJob job;
  job.key = field["key"].text();
  job.title = field["title"].text();
  return job;
}

Shard read_shard(const Field& field) {
  const auto shard = Shard::parse(field.text());
  if (!shard) field.refuse("is not a shard, such as 1/3");
  return *shard;
}

Part read_part(const Field& field) {
  Part part;
  part.id = field["id"].text();
  part.shard = field["shard"].unless_null(read_shard);
  part.machine = read_machine(field["machine"]);
  part.seed = field["seed"].whole<std::uint32_t>();
  return part;
}

RunnerUse read_use(const Field& field) {
  RunnerUse use;
  use.name = field["name"].text();
  use.jobs = field["jobs"].whole<std::size_t>();
  use.held_seconds = field["held_seconds"].number();
  use.sent_bytes = field["sent_bytes"].whole<std::size_t>();
  use.price_an_hour = field["price_per_hour"].unless_null([](const Field& price) { return price.number(); });
  return use;
}

Policy read_policy(const Field& field) {
  Policy policy;
  policy.enforced = field["enforced"].flag();
  policy.accept_label = field["accept_label"].unless_null(&Field::text);
  policy.accepted = field["accepted"].flag();
  return policy;
}

BackendProblem read_problem(const Field& field) {
  BackendProblem problem;
  problem.message = field["message"].text();
  problem.unreachable = field["unreachable"].flag();
  return problem;
}

/// Before anything is built. The parser's own callback would take quadratic time over a long list.
void require_modest_shape(std::string_view text) {
  constexpr int deepest = 32;
  constexpr std::size_t least_bytes_a_value = 8;  // A result has over twelve; memory goes by values.
  const std::size_t most_values = 100'000 + text.size() / least_bytes_a_value;
  int depth = 0;
  std::size_t values = 0;
  bool is_quoted = false;
  for (std::size_t index = 0; index < text.size(); ++index) {
    const char letter = text[index];
    if (letter == '\\') ++index;
    if (letter == '"') is_quoted = !is_quoted;
    if (is_quoted) continue;
    if (letter == '[' || letter == '{') ++depth;
    if (letter == ']' || letter == '}') --depth;
    if (letter == ',' || letter == '[' || letter == '{') ++values;
    if (depth > deepest) throw UsageError("it is nested too deeply");
    if (values > most_values) throw UsageError("it has too many values");
  }
}

}  // namespace

Configuration json_reading::read_configuration(const Field& field) {
  Configuration configuration;
  configuration.workload = field["workload"].text();
  configuration.case_name = field["case"].unless_null(&Field::text);
  configuration.runtime = field["runtime"].text();
  configuration.dtype = field["dtype"].text();
  configuration.batch_size = field["batch_size"].whole<std::int64_t>();
  configuration.threads = field["threads"].whole<int>();
  configuration.device = field["device"].word<Device>();
  if (field.has("runner")) configuration.runner = field["runner"].text();
  return configuration;
}

Revision json_reading::read_revision(const Field& field) {
  Revision revision;
  revision.commit = field["commit"].text();
  revision.dirty = field["dirty"].flag();
  revision.python_version = field["python"].text();
  revision.torch_version = field["torch"].text();
  return revision;
}

Machine json_reading::read_machine(const Field& field) {
  Machine machine;
  machine.cpu = field["cpu"].text();
  machine.cores = field["cores"].whole<int>();
  machine.memory_bytes = field["memory_bytes"].whole<std::int64_t>();
  machine.system = field["system"].text();
  machine.gpu = field["gpu"].unless_null(&Field::text);
  if (field.has("labels")) machine.labels = field["labels"].each(&Field::text);
  return machine;
}

Record json_reading::read_record(const Field& field) {
  Measurements run;
  run.id = field["id"].text();
  run.tool_version = field["tool_version"].text();
  run.started_at = field["started_at"].text();
  run.duration_seconds = field["duration_seconds"].number();
  if (field.has("stages")) run.stages = read_stages(field["stages"]);
  if (field.has("incomplete")) run.is_incomplete = field["incomplete"].flag();
  run.repository = field["repository"].unless_null(&Field::text);
  run.branch = field["branch"].unless_null(&Field::text);
  if (field.has("repository_url")) run.repository_url = field["repository_url"].unless_null(&Field::text);
  if (field.has("default_branch")) run.default_branch = field["default_branch"].unless_null(&Field::text);
  run.pull_request =
      field["pull_request"].unless_null([](const Field& number) { return number.whole<std::int64_t>(1); });
  run.job = field["job"].unless_null(read_ci_job);
  run.shard = field["shard"].unless_null(read_shard);
  run.matrix_id = field["matrix_id"].text();
  run.parts = field["parts"].each(read_part);
  if (field.has("runners")) run.runners = field["runners"].each(read_use);
  run.missing_shards = field["missing_shards"].each(read_shard);
  if (field.has("audit")) run.audit = read_audit(field["audit"]);
  for (const Side side : both_sides) run.revisions[side] = read_revision(field[name_of(side)]);
  run.machine = read_machine(field["machine"]);
  run.seed = field["seed"].whole<std::uint32_t>();
  run.budget_seconds = field["settings"]["budget"].number();
  run.workload_changes = field["workload_changes"].each(read_change);
  if (field.has("packages")) run.packages = field["packages"].each(read_package);
  run.run_warnings = field["run_warnings"].each(&Field::text);
  run.notes = field["notes"].each(&Field::text);
  run.backend_problems = field["backend_problems"].each(read_problem);
  run.rows = field["results"].each(read_row);
  Policy policy = read_policy(field["policy"]);
  policy.strict = field["settings"]["strict"].flag();
  policy.asks_only_correctness = run.is_verification();
  return {std::move(run), std::move(policy)};
}

nlohmann::json json_reading::parse(std::string_view text) {
  require_modest_shape(text);
  try {
    return nlohmann::json::parse(text);
  } catch (const nlohmann::json::exception&) {
    throw UsageError("it is not complete JSON");
  }
}

void json_reading::refuse_newer(std::string_view source, int version, int latest) {
  throw UsageError(fmt::format("{} has format version {}, and this kernel-gate reads up to {}. Upgrade it.",
                               source, version, latest));
}

Record read_report_json(std::string_view text, std::string_view source) {
  int version = 0;
  try {
    const nlohmann::json json = parse(text);
    const Field document(json, "");
    version = document["schema_version"].whole<int>(1);
    if (version <= result_schema_version) return read_record(document);
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("{} is not a kernel-gate result: {}. Pass a file written by `run --json`.",
                                 source, error.what()));
  }
  refuse_newer(source, version, result_schema_version);
}

}  // namespace kernel_gate
