#include <nlohmann/json.hpp>

#include "gate/result/calibration.hpp"
#include "gate/result/report_json.hpp"
#include "gate/result/runtime_bench.hpp"

namespace kernel_gate {
namespace {

using Json = nlohmann::ordered_json;

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

template <typename T>
Json list_of(const std::vector<T>& values, Json (*write)(const T&)) {
  Json list = Json::array();
  for (const T& value : values) list.push_back(write(value));
  return list;
}

Json write_sample(const Sample& sample) {
  return {{"base", sample.mean.base}, {"head", sample.mean.head}, {"calls", sample.calls}};
}

Json write_metric(const Metric& metric) {
  Json json{{"base", nullptr}, {"head", nullptr}, {"change", nullptr}, {"probability", nullptr}};
  if (const auto& estimate = metric.estimate) {
    json["base"] = estimate->mean.base;
    json["head"] = estimate->mean.head;
    json["change"] = {{"median", estimate->median}, {"low", estimate->low}, {"high", estimate->high}};
    json["probability"] = {{"faster", estimate->probability_faster},
                           {"equivalent", estimate->probability_equivalent},
                           {"slower", estimate->probability_slower}};
  }
  json["verdict"] = name_of(metric.verdict);
  json["blocking"] = metric.blocking;
  json["clock"] = name_of(metric.clock);
  json["thresholds"] = {{"band", metric.thresholds.band},
                        {"block_above", metric.thresholds.block_above},
                        {"probability", metric.thresholds.probability}};
  json["calls_wanted"] = metric.calls_wanted;
  json["comparisons"] = metric.comparisons;
  json["confirm_from"] = or_null(metric.confirm_from);
  json["samples"] = list_of(metric.samples, write_sample);
  return json;
}

Json write_gpu_state(const GpuState& state) {
  return {{"sm_clock_mhz", state.sm_clock_mhz},
          {"memory_clock_mhz", state.memory_clock_mhz},
          {"throttled_by", state.throttled_by}};
}

Json write_compilation(const Compilation& compilation) {
  return {{"seconds", compilation.seconds},
          {"graph_breaks", compilation.graph_breaks},
          {"autotuning", compilation.autotuning}};
}

Json write_row(const Row& row) {
  Json metrics = Json::object();
  for (const Metric& metric : row.metrics) metrics[std::string(name_of(metric.name))] = write_metric(metric);
  const Configuration& configuration = row.configuration;
  Json json{
      {"key", configuration.key()},
      {"workload", configuration.workload},
      {"line", row.line},
      {"part", or_null(row.part)},
      {"case", or_null(configuration.case_name)},
      {"runtime", configuration.runtime},
      {"dtype", configuration.dtype},
      {"batch_size", configuration.batch_size},
      {"threads", configuration.threads},
      {"device", name_of(configuration.device)},
      {"verdict", name_of(row.verdict)},
      {"blocking", row.outcome == Outcome::fail},
      {"outcome", name_of(row.outcome)},
      {"outputs", name_of(row.outputs)},
      {"message", row.message},
      {"status", name_of(row.status)},
      {"cause", row.cause},
      {"log", row.log},
      {"outputs_cause", row.outputs_cause},
      {"notes", row.notes},
      {"settings",
       {{"outputs", name_of(row.on_changed_outputs)}, {"already_broken", name_of(row.on_already_broken)}}},
      {"sampling_seconds", row.sampling_seconds},
      {"metrics", std::move(metrics)},
      {"gpu_states", list_of(row.gpu_states, write_gpu_state)},
      {"ops", Json::array()}};
  if (const auto& sides = row.compilation)
    json["compilation"] = {{"base", write_compilation(sides->base)},
                           {"head", write_compilation(sides->head)}};
  return json;
}

Json write_revision(const Revision& revision) {
  return {{"commit", revision.commit},
          {"dirty", revision.dirty},
          {"python", revision.python_version},
          {"torch", revision.torch_version}};
}

Json write_change(const WorkloadChange& change) {
  return {{"change", name_of(change.edit)},
          {"workload", change.workload},
          {"renamed_from", or_null(change.renamed_from)},
          {"head_copy_on_both_sides", change.head_copy_on_both_sides}};
}

Json write_machine(const Machine& machine) {
  return {{"cpu", machine.cpu},
          {"cores", machine.cores},
          {"memory_bytes", machine.memory_bytes},
          {"system", machine.system},
          {"gpu", or_null(machine.gpu)}};
}

Json write_shard(const Shard& shard) {
  return shard.name();
}

Json write_part(const Part& part) {
  return {{"id", part.id},
          {"shard", part.shard ? write_shard(*part.shard) : Json()},
          {"machine", write_machine(part.machine)},
          {"seed", part.seed}};
}

Json write_problem(const BackendProblem& problem) {
  return {{"message", problem.message}, {"unreachable", problem.unreachable}};
}

Json write_calibrated(const CalibratedMetric& metric) {
  Json verdicts = Json::object();
  for (const auto& [verdict, count] : metric.unchanged) verdicts[std::string(name_of(verdict))] = count;
  return {{"key", metric.configuration.key()},
          {"metric", name_of(metric.name)},
          {"seconds", metric.seconds},
          {"band", metric.thresholds.band},
          {"noise", metric.noise},
          {"unchanged", verdicts},
          {"false_alarms", metric.false_alarms},
          {"detections", metric.detections},
          {"smallest_change", or_null(metric.smallest_change)},
          {"recommended_band", or_null(metric.recommended_band)}};
}

Json write_bench_line(const BenchLine& line) {
  const Configuration& row = line.configuration;
  const auto& change = line.estimate;
  return {{"key", row.key()},
          {"workload", row.workload},
          {"case", or_null(row.case_name)},
          {"runtime", row.runtime},
          {"dtype", row.dtype},
          {"batch_size", row.batch_size},
          {"threads", row.threads},
          {"device", name_of(row.device)},
          {"verdict", line.verdict ? name_of(*line.verdict) : "baseline"},
          {"outputs", name_of(line.outputs)},
          {"message", line.message},
          {"seconds", or_null(line.seconds)},
          {"change",
           change ? Json{{"median", change->median}, {"low", change->low}, {"high", change->high}} : Json()},
          {"items_per_second", or_null(line.items_a_second)},
          {"cost_per_million", or_null(line.cost_of_a_million)}};
}

std::string as_text(const Json& json) {
  const std::string text = json.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
  // Printed in a workflow's log, "##[" would start a command. It can only be inside a string.
  std::string escaped;
  for (const char letter : text)
    escaped += letter == '[' && escaped.ends_with("##") ? "\\u005b" : std::string(1, letter);
  return escaped;
}

}  // namespace

std::string write_report_json(const Report& report) {
  const Policy& policy = report.policy;
  const Json json{{"schema_version", result_schema_version},
                  {"id", report.id},
                  {"outcome", name_of(report.outcome)},
                  {"warnings", report.warnings},
                  {"run_warnings", report.run_warnings},
                  {"notes", report.notes},
                  {"backend_problems", list_of(report.backend_problems, write_problem)},
                  {"tool_version", report.tool_version},
                  {"started_at", report.started_at},
                  {"duration_seconds", report.duration_seconds},
                  {"repository", or_null(report.repository)},
                  {"branch", or_null(report.branch)},
                  {"pull_request", or_null(report.pull_request)},
                  {"job", report.job ? Json{{"key", report.job->key}, {"title", report.job->title}} : Json()},
                  {"shard", report.shard ? write_shard(*report.shard) : Json()},
                  {"matrix_id", report.matrix_id},
                  {"parts", list_of(report.parts, write_part)},
                  {"missing_shards", list_of(report.missing_shards, write_shard)},
                  {"base", write_revision(report.revisions.base)},
                  {"head", write_revision(report.revisions.head)},
                  {"machine", write_machine(report.machine)},
                  {"seed", report.seed},
                  {"settings", {{"strict", report.strict}, {"budget", report.budget_seconds}}},
                  {"policy",
                   {{"enforced", policy.enforced},
                    {"accept_label", or_null(policy.accept_label)},
                    {"accepted", policy.accepted}}},
                  {"workload_changes", list_of(report.workload_changes, write_change)},
                  {"results", list_of(report.rows, write_row)}};
  return as_text(json);
}

std::string write_runtime_bench_json(const RuntimeBench& bench) {
  return as_text({{"machine", write_machine(bench.machine)},
                  {"revision", write_revision(bench.revision)},
                  {"baseline", bench.baseline},
                  {"price_per_hour", or_null(bench.price_an_hour)},
                  {"warnings", bench.warnings},
                  {"results", list_of(bench.lines, write_bench_line)}});
}

std::string write_calibration_json(const Calibration& calibration) {
  return as_text({{"machine", write_machine(calibration.machine)},
                  {"runs", calibration.runs},
                  {"injected", calibration.injected},
                  {"budget", calibration.budget_seconds},
                  {"seconds_a_run", calibration.seconds_a_run},
                  {"false_alarms", calibration.failed_runs},
                  {"recommended_budget", or_null(calibration.recommended_budget_seconds)},
                  {"warnings", calibration.warnings},
                  {"results", list_of(calibration.metrics, write_calibrated)}});
}

}  // namespace kernel_gate
