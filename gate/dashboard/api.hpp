#pragma once

#include "gate/dashboard/call.hpp"

// The operations of docs/openapi.json.
namespace kernel_gate::dashboard::api {

Response failure(int status, const std::string& cause);

Response health(const Call& call);
Response add_run(const Call& call);
Response list_runs(const Call& call);
Response get_run(const Call& call);
Response remove_run(const Call& call);
Response put_job(const Call& call);
Response list_jobs(const Call& call);
Response get_job(const Call& call);
Response remove_job(const Call& call);
Response list_repositories(const Call& call);
Response change_repository(const Call& call);
Response list_series(const Call& call);
Response get_series(const Call& call);
Response list_measurements(const Call& call);
Response list_runners(const Call& call);
Response change_runner(const Call& call);
Response list_tokens(const Call& call);
Response add_token(const Call& call);
Response remove_token(const Call& call);

}  // namespace kernel_gate::dashboard::api
