#include "gate/result/bisection.hpp"
#include "gate/result/calibration.hpp"
#include "gate/result/json_writing.hpp"
#include "gate/result/report_json.hpp"
#include "gate/result/runtime_bench.hpp"

namespace kernel_gate {
namespace {

using namespace json_writing;

Json write_sample(const Sample& sample) {
  return {{"base", sample.mean.base}, {"head", sample.mean.head}, {"calls", sample.calls}};
}

Json write_interval(const Estimate& estimate) {
  return {{"median", estimate.median}, {"low", estimate.low}, {"high", estimate.high}};
}

Json write_metric(const Metric& metric) {
  Json json{{"base", nullptr}, {"head", nullptr}, {"change", nullptr}, {"probability", nullptr}};
  if (const auto& estimate = metric.estimate) {
    json["base"] = estimate->mean.base;
    json["head"] = estimate->mean.head;
    json["change"] = write_interval(*estimate);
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
  json["mean"] = name_of(metric.mean);
  json["pairs_wanted"] = metric.pairs_wanted;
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

Json write_cost(const Cost& cost) {
  return {{"kind", name_of(cost.kind)},
          {"base", cost.seconds.base},
          {"head", cost.seconds.head},
          {"much_worse", cost.is_much_worse()}};
}

Json write_gap(const Gap& gap) {
  return {{"claim", name_of(gap.claim)}, {"cause", gap.cause}};
}

Json write_check(const AuditCheck& entry) {
  return {{"check", name_of(entry.check)}, {"result", name_of(entry.result)}, {"evidence", entry.evidence}};
}

Json write_audit(const Report& report) {
  const auto& files = report.audit->files;
  Json checks = Json::array();
  for (const auto& [entry, row] : report.audit_table())
    checks.emplace_back(write_check(*entry))["key"] = row->configuration.key();
  return {{"seed", report.audit->seed},
          {"reference", files ? Json(files->base) : Json()},
          {"candidate", files ? Json(files->head) : Json()},
          {"checks", std::move(checks)}};
}

Json write_row(const Row& row) {
  Json metrics = Json::object();
  for (const Metric& metric : row.metrics) metrics[std::string(name_of(metric.name))] = write_metric(metric);
  Json memory = Json::object();
  for (const PeakMemory& peak : row.memory) {
    memory[std::string(name_of(peak.place))] = {
        {"base", peak.bytes.base},
        {"head", peak.bytes.head},
        {"band", peak.band},
        {"kept", {{"base", peak.kept_bytes.base}, {"head", peak.kept_bytes.head}}},
        {"grown", peak.has_grown()}};
  }
  Json json =
      write_configuration(row.configuration, {{"line", row.line},
                                              {"part", or_null(row.part)},
                                              {"verdict", name_of(row.verdict)},
                                              {"blocking", row.outcome == Outcome::fail},
                                              {"outcome", name_of(row.outcome)},
                                              {"outputs", name_of(row.outputs)},
                                              {"message", row.message},
                                              {"status", name_of(row.status)},
                                              {"timed", row.is_timed},
                                              {"cause", row.cause},
                                              {"log", row.log},
                                              {"outputs_cause", row.outputs_cause},
                                              {"notes", row.notes},
                                              {"settings",
                                               {{"outputs", name_of(row.on_changed_outputs)},
                                                {"already_broken", name_of(row.on_already_broken)},
                                                {"memory", name_of(row.on_more_memory)}}},
                                              {"sampling_seconds", row.sampling_seconds},
                                              {"metrics", std::move(metrics)},
                                              {"memory", std::move(memory)},
                                              {"costs", list_of(row.costs, write_cost)},
                                              {"gaps", list_of(row.gaps, write_gap)},
                                              {"gpu_states", list_of(row.gpu_states, write_gpu_state)}});
  add_explanation(json, row);
  if (!row.audit.empty()) json["audit"] = list_of(row.audit, write_check);
  if (row.compiled_speedup) json["compiled_speedup"] = *row.compiled_speedup;
  if (const auto& sides = row.compilation)
    json["compilation"] = {{"base", write_compilation(sides->base)},
                           {"head", write_compilation(sides->head)}};
  return json;
}

Json write_package(const PackageChange& change) {
  return {{"name", change.name},
          {"base", or_null(change.versions.base)},
          {"head", or_null(change.versions.head)}};
}

Json write_change(const WorkloadChange& change) {
  return {{"change", name_of(change.edit)},
          {"workload", change.workload},
          {"renamed_from", or_null(change.renamed_from)},
          {"head_copy_on_both_sides", change.head_copy_on_both_sides}};
}

Json write_stages(const std::vector<StageTime>& stages) {
  Json json = Json::object();
  for (const auto& [stage, seconds] : stages) json[std::string(name_of(stage))] = seconds;
  return json;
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

Json write_use(const RunnerUse& use) {
  return {{"name", use.name},
          {"jobs", use.jobs},
          {"held_seconds", use.held_seconds},
          {"sent_bytes", use.sent_bytes},
          {"price_per_hour", or_null(use.price_an_hour)},
          {"cost", or_null(use.cost())}};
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
  return write_configuration(line.configuration,
                             {{"verdict", line.verdict ? name_of(*line.verdict) : "baseline"},
                              {"outputs", name_of(line.outputs)},
                              {"message", line.message},
                              {"seconds", or_null(line.seconds)},
                              {"change", or_null(line.estimate, write_interval)},
                              {"items_per_second", or_null(line.items_a_second)},
                              {"cost_per_million", or_null(line.cost_of_a_million)}});
}

}  // namespace

Json json_writing::write_configuration(const Configuration& row, const Json& fields) {
  Json json{{"key", row.key()},       {"workload", row.workload},     {"case", or_null(row.case_name)},
            {"runtime", row.runtime}, {"dtype", row.dtype},           {"batch_size", row.batch_size},
            {"threads", row.threads}, {"device", name_of(row.device)}};
  if (!row.runner.empty()) json["runner"] = row.runner;
  json.update(fields);
  return json;
}

Json json_writing::write_revision(const Revision& revision) {
  return {{"commit", revision.commit},
          {"dirty", revision.dirty},
          {"python", revision.python_version},
          {"torch", revision.torch_version}};
}

Json json_writing::write_machine(const Machine& machine) {
  return {{"cpu", machine.cpu},       {"cores", machine.cores},      {"memory_bytes", machine.memory_bytes},
          {"system", machine.system}, {"gpu", or_null(machine.gpu)}, {"labels", machine.labels}};
}

std::string json_writing::as_text(const Json& json, int indent) {
  const std::string text = json.dump(indent, ' ', false, Json::error_handler_t::replace) + "\n";
  // Printed in a workflow's log, "##[" would start a command. It can only be inside a string.
  std::string escaped;
  for (const char letter : text)
    escaped += letter == '[' && escaped.ends_with("##") ? "\\u005b" : std::string(1, letter);
  return escaped;
}

Json json_writing::write_report(const Report& report) {
  const Policy& policy = report.policy;
  Json json{{"schema_version", result_schema_version},
            {"id", report.id},
            {"outcome", name_of(report.outcome)},
            {"warnings", report.warnings},
            {"run_warnings", report.run_warnings},
            {"notes", report.notes},
            {"backend_problems", list_of(report.backend_problems, write_problem)},
            {"tool_version", report.tool_version},
            {"started_at", report.started_at},
            {"duration_seconds", report.duration_seconds},
            {"stages", write_stages(report.stages)},
            {"incomplete", report.is_incomplete},
            {"repository", or_null(report.repository)},
            {"repository_url", or_null(report.repository_url)},
            {"branch", or_null(report.branch)},
            {"default_branch", or_null(report.default_branch)},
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
            {"settings", {{"strict", policy.strict}, {"budget", report.budget_seconds}}},
            {"policy",
             {{"enforced", policy.enforced},
              {"accept_label", or_null(policy.accept_label)},
              {"accepted", policy.accepted}}},
            {"workload_changes", list_of(report.workload_changes, write_change)},
            {"packages", list_of(report.packages, write_package)},
            {"results", list_of(report.rows, write_row)}};
  if (!report.runners.empty()) json["runners"] = list_of(report.runners, write_use);
  if (report.audit) {
    json["decision"] = report.decision ? Json(name_of(*report.decision)) : Json();
    json["audit"] = write_audit(report);
  }
  return json;
}

std::string write_report_json(const Report& report) {
  return as_text(write_report(report));
}

std::string write_bisection_json(const Bisection& bisection) {
  const auto hash = [&](std::size_t index) { return bisection.commits.at(index).hash; };
  Json steps = Json::array();
  for (const BisectStep& step : bisection.steps) {
    steps.push_back({{"base", hash(step.commits.base)},
                     {"head", hash(step.commits.head)},
                     {"verdict", name_of(step.verdict)},
                     {"change", or_null(step.estimate, write_interval)},
                     {"message", step.message}});
  }
  Json suspects = Json::array();
  for (std::size_t index = bisection.range.base;
       index < bisection.range.head && bisection.finding != BisectFinding::nothing; ++index)
    suspects.push_back(hash(index + 1));
  return as_text({{"finding", name_of(bisection.finding)},
                  {"package", bisection.package.empty() ? Json() : Json(bisection.package)},
                  {"first_slow", bisection.finding == BisectFinding::commit ? suspects.front() : Json()},
                  {"suspects", suspects},
                  {"key", bisection.key},
                  {"steps", std::move(steps)},
                  {"result", write_report(bisection.report)}});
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
