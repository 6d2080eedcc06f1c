#include "gate/dashboard/api.hpp"

#include <algorithm>

#include "gate/config/scalars.hpp"
#include "gate/dashboard/api_answers.hpp"
#include "gate/dashboard/csv.hpp"
#include "gate/dashboard/intake.hpp"
#include "gate/dashboard/settings.hpp"

namespace kernel_gate::dashboard::api {
namespace {

using json_writing::or_null;

std::map<store::Id, std::string> repository_names(const Call& call) {
  std::map<store::Id, std::string> names;
  for (const store::Repository& repository : call.repositories()) names[repository.id] = repository.name;
  return names;
}

void require_token_for(const std::string& repository, const Call& call) {
  if (!call.viewer.covers(repository))
    throw Refusal(403, "This token is for " + *call.viewer.token->repository + ", and the result is of " +
                           repository + ".");
}

Response receipt(store::Arrival arrival, const std::string& collection, const std::string& id) {
  if (arrival == store::Arrival::conflicting)
    throw Refusal(409, "Another result has this id, or this one is stored under another repository.");
  Response response = answer({{"id", id}, {"created", arrival == store::Arrival::stored}},
                             arrival == store::Arrival::stored ? 201 : 200);
  response.headers["Location"] = "/api/v1/" + collection + "/" + id;
  return response;
}

}  // namespace

Response failure(int status, const std::string& cause) {
  Response response = answer({{"message", cause}}, status);
  if (status == 401) response.headers["WWW-Authenticate"] = "Bearer";
  return response;
}

Response health(const Call& call) {
  call.store.find_run("");  // Throws unless the database answers.
  return answer({{"status", "ok"}});
}

Response add_run(const Call& call) {
  const auto& limit = call.viewer.token->repository;
  store::NewRun run = take_in(call.request.body, limit.value_or("unnamed"));
  run.repository.team = call.token().team;
  require_token_for(run.repository.name, call);
  return receipt(call.store.add_run(run), "runs", run.run.id);
}

Response list_runs(const Call& call) {
  const store::Page page = call.page(usual_limit);
  const std::vector<store::Run> runs = call.store.list_runs(call.run_filter(), page);
  const auto names = repository_names(call);
  return answer_by_time("runs", runs, page,
                        [&](const store::Run& run) { return write_run(run, names.at(run.repository)); });
}

Response get_run(const Call& call) {
  return {200, json_type, call.document_of(call.run())};
}

Response remove_run(const Call& call) {
  delete_run(call);
  return {204};
}

Response put_job(const Call& call) {
  const auto [repository, job] = take_in_job(call.request.body);
  require_token_for(repository, call);
  return receipt(call.store.put_job({.name = repository, .team = call.token().team}, job, call.request.body),
                 "jobs", job.id);
}

Response list_jobs(const Call& call) {
  const store::Page page = call.page(usual_limit);
  const std::vector<store::StoredJob> jobs = call.jobs(page);
  const auto names = repository_names(call);
  return answer_by_time("jobs", jobs, page, [&](const store::StoredJob& job) {
    return write_job(job, names.at(job.repository));
  });
}

Response list_repositories(const Call& call) {
  return answer_by_id(call, "repositories", call.repositories(), &store::Repository::id, write_repository);
}

Response change_repository(const Call& call) {
  return answer(write_repository(change_visibility(call)));
}

Response list_series(const Call& call) {
  std::vector<store::Series> all;
  for (const store::Id repository : call.chosen_repositories())
    std::ranges::move(call.store.list_series(repository), std::back_inserter(all));
  std::ranges::sort(all, {}, &store::Series::id);
  const auto names = repository_names(call);
  Historian historian(call);
  return answer_by_id(call, "series", all, &store::Series::id, [&](const store::Series& series) {
    return write_history(historian.read(series), names.at(series.repository), historian, false);
  });
}

Response get_series(const Call& call) {
  Historian historian(call);
  const History history = historian.read(call.series(), call.page(usual_runs_in_history));
  Json json = write_history(history, call.repository(history.series.repository).name, historian, true);
  json["next"] = or_null(history.next);
  return answer(json);
}

Response list_measurements(const Call& call) {
  const store::Series series = call.series();
  const store::Page page = call.page(usual_limit);
  const std::vector<store::Measurement> measurements = call.store.list_measurements(series.id, false, page);
  const auto next = cursor_after(measurements, page);
  Historian historian(call);
  if (const auto format = call.field("format"); !format || read_choice(*format, {"json", "csv"}) == 0) {
    Json list = Json::array();
    for (const store::Measurement& one : measurements)
      list.push_back(write_measurement(one, series, historian));
    return answer({{"measurements", std::move(list)}, {"next", or_null(next)}});
  }
  Response response{200, "text/csv; charset=utf-8", csv_header()};
  const store::Repository repository = call.repository(series.repository);
  for (const store::Measurement& one : measurements)
    response.body += csv_line(repository, series, one, historian.runner(one.runner).machine);
  response.headers["Content-Disposition"] =
      "attachment; filename=series-" + std::to_string(series.id) + ".csv";
  if (next)
    response.headers["Link"] =
        "<?format=csv&limit=" + std::to_string(page.limit) + "&cursor=" + *next + ">; rel=\"next\"";
  return response;
}

Response list_runners(const Call& call) {
  return answer_by_id(
      call, "runners", used_runners(call), [](const UsedRunner& used) { return used.runner.id; },
      write_runner);
}

Response change_runner(const Call& call) {
  change_price(call);
  return {204};
}

Response list_tokens(const Call& call) {
  return answer_by_id(call, "tokens", administered_tokens(call), &store::Token::id, write_token);
}

Response add_token(const Call& call) {
  const IssuedToken issued = create_token(call);
  Json json = write_token(issued.token);
  json["token"] = issued.secret;
  return answer(json, 201);
}

Response remove_token(const Call& call) {
  revoke_token(call);
  return {204};
}

}  // namespace kernel_gate::dashboard::api
