#include "gate/mcp/views.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/judge/judge.hpp"
#include "gate/optimize/gain.hpp"
#include "gate/optimize/job_folder.hpp"
#include "gate/result/json_reading.hpp"
#include "gate/result/report_json.hpp"
#include "gate/system/text.hpp"
#include "reporters/culprit.hpp"
#include "reporters/job.hpp"

namespace kernel_gate::mcp {
namespace {

constexpr std::size_t largest_kept_bytes = std::size_t{256} << 20U;
constexpr std::size_t most_ops = 10;
constexpr std::size_t most_rows_shown = 50;

Json view_row(const Json& row) {
  Json view = pick(row, {"key", "verdict", "outcome", "outputs", "message", "log", "notes"});
  for (const auto& metric : row.at("metrics").items())
    view["metrics"][metric.key()] = pick(metric.value(), {"verdict", "base", "head", "change"});
  return view;
}

Json view_speedup(const Speedup& speedup) {
  return {{"median", speedup.median}, {"low", speedup.low}, {"high", speedup.high}};
}

Json suggestions_of(const Json& row) {
  const Json explanation = row.value("profile", Json());
  return (explanation.is_object() ? explanation : row).value("suggestions", Json::array());
}

Json result_of(const Session& session, const Task& task) {
  if (!task.optimization.empty())
    return view_optimization(optimize::JobFolder::find(session.settings.root, task.optimization).read());
  if (const fs::path kind = task.result.parent_path().filename(); kind == "scores" || kind == "figures") {
    Json figures = read_kept(task.result);
    if (value_at(figures, "/result").is_object())
      figures["result"] = view_run(read_run(figures["result"].dump()));
    return figures;
  }
  if (task.tool != "benchmark") return view_run(read_kept_run(task.result));
  const Json profile = read_kept(task.result);
  return {{"results", view_ops(profile)}, {"suggestions", view_suggestions(profile)}};
}

}  // namespace

Json pick(const Json& object, std::initializer_list<const char*> names) {
  Json picked = Json::object();
  for (const char* name : names) {
    const auto found = object.find(name);
    if (found != object.end() && !found->empty() && *found != Json("")) picked[name] = *found;
  }
  return picked;
}

fs::path kept_folder(const Settings& settings, const char* kind) {
  return optimize::state_folder(settings.root) / kind;
}

Json read_kept(const fs::path& file) {
  return json_reading::parse(read_input_file(file, largest_kept_bytes));
}

Report read_run(std::string_view text) {
  Report report = judge(read_report_json(text, "The run"));
  return report;
}

Report read_kept_run(const fs::path& file) {
  return read_run(read_input_file(file, largest_kept_bytes));
}

Json view_run_briefly(const Report& report) {
  return {{"id", report.id},
          {"started_at", report.started_at},
          {"outcome", name_of(report.outcome)},
          {"summary", fmt::format("{}: {}", headline_word(report), headline_counts(report))}};
}

Json view_run(const Report& report) {
  const Json whole = Json::parse(write_report_json(report));
  Json view = pick(whole, {"decision", "warnings", "branch", "pull_request", "base", "head"});
  view.update(view_run_briefly(report));
  view["results"] = Json::array();
  for (const Row* row : rows_by_urgency(report)) {
    if (view["results"].size() == most_rows_shown)
      view["results_left_out"] = report.rows.size() - most_rows_shown;
    if (view["results"].size() == most_rows_shown) break;
    Json& shown = view["results"].emplace_back(
        view_row(whole.at("results").at(static_cast<std::size_t>(row - report.rows.data()))));
    if (const std::string cause = describe_cause(*row); !cause.empty()) shown["why"] = cause;
  }
  for (const auto& [check, row] : report.audit_table())
    view["audit"].push_back({{"check", name_of(check->check)},
                             {"result", name_of(check->result)},
                             {"evidence", check->evidence}});
  if (!report.is_verification()) return view;
  const optimize::Assessment assessment = optimize::assess(report, std::nullopt);
  view["credible_gain"] = assessment.fate == Fate::kept;
  if (assessment.speedup) view["speedup"] = view_speedup(*assessment.speedup);
  if (const auto gain = report.speedup_over_compiled()) view["speedup_over_torch_compile"] = *gain;
  return view;
}

Json view_ops(const Json& document) {
  Json rows = Json::array();
  for (const Json& row : document.at("results")) {
    Json view = pick(row, {"key", "verdict", "problem", "log", "seconds", "memory", "gpu", "kernels"});
    for (const Json& op : row.value("ops", Json::array())) {
      if (view["ops"].size() < most_ops)
        view["ops"].push_back(pick(op, {"name", "module", "source", "seconds", "calls", "shapes", "input",
                                        "base", "head", "roofline"}));
    }
    rows.push_back(std::move(view));
  }
  return rows;
}

Json view_suggestions(const Json& document) {
  Json all = Json::array();
  for (const Json& row : document.at("results")) {
    for (Json suggestion : suggestions_of(row)) {
      suggestion["key"] = row.at("key");
      all.push_back(std::move(suggestion));
    }
  }
  return all;
}

Json view_optimization_briefly(const Optimization& job) {
  return {{"job_id", job.id},
          {"tool", "optimize"},
          {"state", name_of(job.state)},
          {"started_at", job.started_at},
          {"summary", job_headline(job)}};
}

Json view_optimization(const Optimization& job) {
  const Json whole = Json::parse(write_job_json(job));
  Json view = pick(whole, {"workload", "file", "proposer", "model", "pull_request_url"});
  view.update(view_optimization_briefly(job));
  view["details"] = describe_job(job);
  view["candidates"] = Json::array();
  for (const Json& candidate : whole.at("candidates"))
    view["candidates"].push_back(
        pick(candidate, {"number", "parent", "idea", "decision", "check", "reason", "speedup"}));
  view["winner"] = nullptr;
  if (job.winner) {
    view["winner"] = {{"candidate", job.winner->candidate},
                      {"speedup", view_speedup(job.winner->speedup)},
                      {"diff", job.candidate(job.winner->candidate).diff}};
  }
  return view;
}

Json view_stored_job(const Optimization& job) {
  Json view = view_optimization_briefly(job);
  view["result"] = view_optimization(job);
  return view;
}

Json view_task(const Task& task) {
  constexpr std::array states{"queued", "running", "finished", "failed", "cancelled"};
  Json view{
      {"job_id", task.id}, {"tool", task.tool}, {"state", states.at(static_cast<std::size_t>(task.state))}};
  if (task.state == Task::State::running) view["progress"] = task.progress;
  if (task.state == Task::State::failed) view["error"] = task.output;
  return view;
}

Json view_job(const Session& session, const std::string& id) {
  const Task* task = session.tasks.find(id);
  if (task == nullptr && is_uuid(id)) {
    for (const char* kind : {"runs", "profiles"}) {
      if (entry_exists(kept_folder(session.settings, kind) / (id + ".json")))
        throw UsageError(
            "That job was an earlier server's. `list_runs` and `get_profile` still have its result.");
    }
  }
  if (task == nullptr) return view_stored_job(optimize::JobFolder::find(session.settings.root, id).read());
  Json view = view_task(*task);
  if (task->state != Task::State::finished) return view;
  view["result"] = result_of(session, *task);
  // Its last line says what became of the result.
  const auto describes = [](const std::string& argument) { return argument.starts_with("--describe="); };
  if (!task->optimization.empty() &&
      (task->tool != "optimize" || std::ranges::any_of(task->arguments, describes)))
    view["message"] = trim(last_lines(task->output, 1));
  return view;
}

}  // namespace kernel_gate::mcp
