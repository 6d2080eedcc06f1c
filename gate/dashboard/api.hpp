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

// In api_hosted.cpp.
Response add_workload(const Call& call);
Response list_workloads(const Call& call);
Response get_workload(const Call& call);
Response get_workload_file(const Call& call);
Response update_workload(const Call& call);
Response remove_workload(const Call& call);
Response take_webhook(const Call& call);
Response add_gate(const Call& call);
Response start_job(const Call& call);
Response list_hosted_jobs(const Call& call);
Response get_job(const Call& call);
Response remove_job(const Call& call);
Response cancel_job(const Call& call);
Response get_winner(const Call& call);
Response open_pull_request(const Call& call);
Response connect_github(const Call& call);
Response disconnect_github(const Call& call);

// In api_teams.cpp.
Response get_team(const Call& call);
Response list_teams(const Call& call);
Response add_team(const Call& call);
Response change_team(const Call& call);
Response change_server(const Call& call);
Response list_invitations(const Call& call);
Response add_invitation(const Call& call);
Response remove_invitation(const Call& call);

}  // namespace kernel_gate::dashboard::api
