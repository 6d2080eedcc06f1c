// Each is one request to the team's server, with a `member` token.
#include <fmt/format.h>

#include "gate/judge/judge.hpp"
#include "gate/mcp/views.hpp"
#include "gate/plan/new_run.hpp"
#include "gate/result/json_reading.hpp"
#include "gate/system/backend.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::mcp {
namespace {

constexpr double servers_patience_seconds = 50;
constexpr std::size_t largest_sent_bytes = std::size_t{100} << 20U;

Json ask_server(const Session& session, const char* method, const std::string& path,
                const std::string& body = "", const std::string& content_type = "application/json") {
  Backend server(session.settings.dashboard.value(), environment_variable("KERNEL_GATE_TOKEN").value_or(""),
                 {"Content-Type: " + content_type}, servers_patience_seconds,
                 {.longest_request = servers_patience_seconds});
  return json_reading::parse(
      server.send(method, "/api/v1/" + path, body, body.empty() ? Repeatable::yes : Repeatable::no).body);
}

std::string id_in(const Json& arguments, const char* name) {
  const std::string id = arguments[name];
  if (!is_uuid(id)) throw UsageError(fmt::format("`{}` takes a whole id, as the server gave it.", name));
  return id;
}

Json view_server_job(Json job) {
  const Json result = std::exchange(job["result"], nullptr);
  if (result.is_null()) return job;
  job["result"] = job["kind"] == "profile"
                      ? Json{{"results", view_ops(result)}, {"suggestions", view_suggestions(result)}}
                      : view_optimization(read_job_json(dump_json(result), "The server's answer", judge));
  return job;
}

Json list_server_workloads(Session& session, const Tool& /*tool*/, const Json& /*arguments*/) {
  return {{"workloads", ask_server(session, "GET", "workloads").at("workloads")},
          {"team", ask_server(session, "GET", "team")}};
}

Json add_server_workload(Session& session, const Tool& /*tool*/, const Json& arguments) {
  if (!arguments.contains("file")) return ask_server(session, "POST", "workloads", dump_json(arguments));
  if (arguments.size() > 1) throw UsageError("Pass either `file`, or `repository` and `path`.");
  const fs::path file = session.settings.root / arguments["file"].get<std::string>();
  std::string name = replace_all(file.filename(), "\"", "%22");
  std::erase_if(name, [](char letter) { return letter == '\r' || letter == '\n'; });
  const std::string boundary = new_id();
  return ask_server(session, "POST", "workloads",
                    fmt::format("--{0}\r\nContent-Disposition: form-data; name=\"file\"; "
                                "filename=\"{1}\"\r\n\r\n{2}\r\n--{0}--\r\n",
                                boundary, name, read_input_file(file, largest_sent_bytes)),
                    "multipart/form-data; boundary=" + boundary);
}

Json start_server_job(Session& session, const Tool& /*tool*/, const Json& arguments) {
  Json choices = arguments;
  choices.erase("workload_id");
  return ask_server(session, "POST", fmt::format("workloads/{}/jobs", id_in(arguments, "workload_id")),
                    dump_json(choices));
}

Json get_server_job(Session& session, const Tool& /*tool*/, const Json& arguments) {
  return view_server_job(ask_server(session, "GET", "jobs/" + id_in(arguments, "job_id")));
}

Json cancel_server_job(Session& session, const Tool& /*tool*/, const Json& arguments) {
  return pick(ask_server(session, "POST", fmt::format("jobs/{}/cancel", id_in(arguments, "job_id"))),
              {"id", "cancelled"});
}

Json open_server_pull_request(Session& session, const Tool& /*tool*/, const Json& arguments) {
  return ask_server(session, "POST", fmt::format("jobs/{}/pull-request", id_in(arguments, "job_id")));
}

Json add_gate(Session& session, const Tool& /*tool*/, const Json& arguments) {
  Json added = ask_server(session, "POST", fmt::format("workloads/{}/gate", id_in(arguments, "workload_id")));
  // A secret does not belong in a model's context.
  const bool lacks_secret = !added.at("token").is_null() && added.at("token_is_stored") != true;
  added.erase("token");
  if (lacks_secret)
    added["message"] =
        "Ask the user to put a `ci` token of the server's into the repository's secret KERNEL_GATE_TOKEN.";
  return added;
}

}  // namespace

std::vector<Tool> server_tools() {
  using Form = Parameter::Form;
  const Parameter workload{"workload_id", Type::text, "From `list_server_workloads`", Form::required};
  const Parameter job{"job_id", Type::text, "From `start_server_job`", Form::required};
  return {
      {"list_server_workloads",
       "The team's latest workloads on its server, and its runners and quotas.",
       Effect::reads,
       {},
       list_server_workloads},
      {"get_server_job",
       "The state, progress and result of a job on the server. Call it again later while it is queued or "
       "running.",
       Effect::reads,
       {job},
       get_server_job},
      {"add_server_workload",
       "Sends one file to the team's server, or links one on GitHub, which can import from its repository. "
       "Ask the user first.",
       Effect::publishes,
       {{"file", Type::path, "A workload that needs no other file, or a model"},
        {"repository", Type::text, "Instead, owner/name on GitHub"},
        {"branch", Type::text, "Default: the repository's"},
        {"path", Type::text, "Of the workload in that repository"}},
       add_server_workload},
      {"start_server_job", "Profiles or optimises a workload on the server's runners. Poll `get_server_job`.",
       Effect::publishes,
       with_matrix({workload,
                    {"kind", Type::text, "What to do", Form::required, "", {"profile", "optimize"}},
                    {"runner", Type::text, "Default: the server's first"},
                    {"max_time", Type::number, "In seconds (default 600)"}}),
       start_server_job},
      {"cancel_server_job", "Stops a job on the server.", Effect::publishes, {job}, cancel_server_job},
      {"open_server_pull_request",
       "Has the server open a pull request with a job's verified rewrite. Ask the user first.",
       Effect::publishes,
       {job},
       open_server_pull_request},
      {"add_gate",
       "Has the server open a pull request that gates a linked workload's repository. Ask the user first.",
       Effect::publishes,
       {workload},
       add_gate},
  };
}

}  // namespace kernel_gate::mcp
