#include <fmt/format.h>

#include <limits>
#include <nlohmann/json.hpp>

#include "gate/result/report_json.hpp"
#include "gate/result/usage_error.hpp"

namespace kernel_gate {
namespace {

using Json = nlohmann::json;

constexpr std::size_t most_pairs = 10'000'000;

/// A place in the document, which knows its own name for error messages.
class Field {
 public:
  Field(const Json& json, std::string path) : json_(&json), path_(std::move(path)) {}

  [[noreturn]] void refuse(std::string_view problem) const {
    throw UsageError(fmt::format("{} {}", path_.empty() ? "the document" : path_, problem));
  }

  [[nodiscard]] bool has(std::string_view key) const { return json_->contains(std::string(key)); }

  Field operator[](std::string_view key) const {
    if (!has(key)) refuse(fmt::format("has no field '{}'", key));
    return {json_->at(std::string(key)), fmt::format("{}{}{}", path_, path_.empty() ? "" : ".", key)};
  }

  [[nodiscard]] std::string text() const {
    if (!json_->is_string()) refuse("is not text");
    return json_->get<std::string>();
  }

  [[nodiscard]] bool flag() const {
    if (!json_->is_boolean()) refuse("is not true or false");
    return json_->get<bool>();
  }

  [[nodiscard]] double number(double least = 0, double most = 1e15) const {
    if (!json_->is_number() || json_->get<double>() < least || json_->get<double>() > most) {
      refuse(fmt::format("is not a number from {} to {}", least, most));
    }
    return json_->get<double>();
  }

  template <typename Integer>
  [[nodiscard]] Integer whole(double least = 0) const {
    if (!json_->is_number_integer()) refuse("is not a whole number");
    constexpr auto most = static_cast<double>(std::numeric_limits<Integer>::max());
    return static_cast<Integer>(number(least, std::min(most, 1e15)));
  }

  template <typename Enum>
  [[nodiscard]] Enum word() const {
    const auto value = from_name<Enum>(text());
    if (!value) refuse(fmt::format("is not one of {}", fmt::join(Names<Enum>::all, ", ")));
    return *value;
  }

  template <typename Read>
  [[nodiscard]] auto unless_null(Read read) const {
    return json_->is_null() ? std::nullopt : std::optional(std::invoke(read, *this));
  }

  template <typename Read>
  [[nodiscard]] auto each(Read read, std::size_t most = most_rows) const {
    if (!json_->is_array()) refuse("is not a list");
    if (json_->size() > most) refuse(fmt::format("has more than {} items", most));
    std::vector<std::invoke_result_t<Read, const Field&>> values;
    for (const Json& item : *json_) {
      values.push_back(std::invoke(read, Field(item, fmt::format("{}[{}]", path_, values.size()))));
    }
    return values;
  }

 private:
  const Json* json_;
  std::string path_;
};

Sample read_sample(const Field& field) {
  constexpr double shortest_time = 1e-15;
  return {.mean = {field["base"].number(shortest_time), field["head"].number(shortest_time)},
          .calls = field["calls"].whole<int>(1)};
}

Metric read_metric(MetricName name, const Field& field) {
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
          .comparisons = field["comparisons"].whole<std::size_t>(1)};
}

GpuState read_gpu_state(const Field& field) {
  return {.sm_clock_mhz = field["sm_clock_mhz"].whole<int>(),
          .memory_clock_mhz = field["memory_clock_mhz"].whole<int>(),
          .throttled_by = field["throttled_by"].each(&Field::text)};
}

Configuration read_configuration(const Field& field) {
  Configuration configuration;
  configuration.workload = field["workload"].text();
  configuration.case_name = field["case"].unless_null(&Field::text);
  configuration.runtime = field["runtime"].text();
  configuration.dtype = field["dtype"].text();
  configuration.batch_size = field["batch_size"].whole<std::int64_t>();
  configuration.threads = field["threads"].whole<int>();
  configuration.device = field["device"].word<Device>();
  return configuration;
}

Compilation read_compilation(const Field& field) {
  Compilation compilation;
  compilation.seconds = field["seconds"].number();
  compilation.graph_breaks = field["graph_breaks"].each(&Field::text);
  compilation.autotuning = field["autotuning"].each(&Field::text);
  return compilation;
}

Row read_row(const Field& field) {
  Row row;
  row.configuration = read_configuration(field);
  row.line = field["line"].whole<int>(1);
  row.part = field["part"].unless_null([](const Field& index) { return index.whole<std::size_t>(); });
  row.status = field["status"].word<Status>();
  row.cause = field["cause"].text();
  row.log = field["log"].text();
  row.outputs = field["outputs"].word<Outputs>();
  row.outputs_cause = field["outputs_cause"].text();
  row.notes = field["notes"].each(&Field::text);
  row.on_changed_outputs = field["settings"]["outputs"].word<Reaction>();
  row.on_already_broken = field["settings"]["already_broken"].word<Reaction>();
  row.gpu_states = field["gpu_states"].each(read_gpu_state, most_pairs);
  row.sampling_seconds = field["sampling_seconds"].number();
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

Revision read_revision(const Field& field) {
  Revision revision;
  revision.commit = field["commit"].text();
  revision.dirty = field["dirty"].flag();
  revision.python_version = field["python"].text();
  revision.torch_version = field["torch"].text();
  return revision;
}

Machine read_machine(const Field& field) {
  Machine machine;
  machine.cpu = field["cpu"].text();
  machine.cores = field["cores"].whole<int>();
  machine.memory_bytes = field["memory_bytes"].whole<std::int64_t>();
  machine.system = field["system"].text();
  machine.gpu = field["gpu"].unless_null(&Field::text);
  return machine;
}

WorkloadChange read_change(const Field& field) {
  WorkloadChange change;
  change.edit = field["change"].word<WorkloadEdit>();
  change.workload = field["workload"].text();
  change.renamed_from = field["renamed_from"].unless_null(&Field::text);
  change.head_copy_on_both_sides = field["head_copy_on_both_sides"].flag();
  return change;
}

CiJob read_job(const Field& field) {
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

Report read_report(const Field& field) {
  Report report;
  report.id = field["id"].text();
  report.tool_version = field["tool_version"].text();
  report.started_at = field["started_at"].text();
  report.duration_seconds = field["duration_seconds"].number();
  report.repository = field["repository"].unless_null(&Field::text);
  report.branch = field["branch"].unless_null(&Field::text);
  report.pull_request =
      field["pull_request"].unless_null([](const Field& number) { return number.whole<std::int64_t>(1); });
  report.job = field["job"].unless_null(read_job);
  report.shard = field["shard"].unless_null(read_shard);
  report.matrix_id = field["matrix_id"].text();
  report.parts = field["parts"].each(read_part);
  report.missing_shards = field["missing_shards"].each(read_shard);
  report.policy = read_policy(field["policy"]);
  for (const Side side : both_sides) report.revisions[side] = read_revision(field[name_of(side)]);
  report.machine = read_machine(field["machine"]);
  report.seed = field["seed"].whole<std::uint32_t>();
  report.strict = field["settings"]["strict"].flag();
  report.budget_seconds = field["settings"]["budget"].number();
  report.workload_changes = field["workload_changes"].each(read_change);
  report.run_warnings = field["run_warnings"].each(&Field::text);
  report.notes = field["notes"].each(&Field::text);
  report.backend_problems = field["backend_problems"].each(read_problem);
  report.rows = field["results"].each(read_row);
  return report;
}

Json parse(std::string_view text) {
  constexpr int deepest = 32;
  try {
    return Json::parse(text, [](int depth, Json::parse_event_t, Json&) {
      if (depth > deepest) throw UsageError("it is nested too deeply");
      return true;
    });
  } catch (const Json::exception&) {
    throw UsageError("it is not complete JSON");
  }
}

}  // namespace

Report read_report_json(std::string_view text, std::string_view source) {
  int version = 0;
  try {
    const Json json = parse(text);
    const Field document(json, "");
    version = document["schema_version"].whole<int>(1);
    if (version <= result_schema_version) return read_report(document);
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("{} is not a kernel-gate result: {}. Pass a file written by `run --json`.",
                                 source, error.what()));
  }
  throw UsageError(fmt::format("{} has format version {}, and this kernel-gate reads up to {}. Upgrade it.",
                               source, version, result_schema_version));
}

}  // namespace kernel_gate
