#pragma once

#include "gate/dashboard/call.hpp"
#include "reporters/html/data.hpp"

namespace kernel_gate::dashboard::pages {

// In layout.cpp.
/// A browser without a token is sent to sign in.
Response failure(const Call& call, int status, const std::string& cause);
Response asset(const Call& call);

// In run_pages.cpp.
Response repositories(const Call& call);
Response runs(const Call& call);
Response run(const Call& call);
/// Names each run's repository, if several are given.
html::Data runs_table(const std::vector<store::Run>& runs,
                      const std::vector<store::Repository>& repositories);

// In job_pages.cpp.
Response jobs(const Call& call);
Response job(const Call& call);

// In history_pages.cpp.
Response repository(const Call& call);
Response series(const Call& call);

// In sign_in_pages.cpp.
Response sign_in_form(const Call& call);
Response sign_in(const Call& call);
Response invitation(const Call& call);
Response visit_provider(const Call& call);
Response return_from_provider(const Call& call);
Response change_own_team(const Call& call);
Response sign_out(const Call& call);

// In team_pages.cpp.
Response team(const Call& call);
Response add_invitation(const Call& call);
Response remove_invitation(const Call& call);
Response server(const Call& call);
Response change_server(const Call& call);
Response add_team(const Call& call);
Response change_team(const Call& call);

// In workload_pages.cpp.
Response workloads(const Call& call);
Response add_workload(const Call& call);
Response workload(const Call& call);
Response update_workload(const Call& call);
Response remove_workload(const Call& call);
Response add_gate(const Call& call);
Response github(const Call& call);
Response change_github(const Call& call);
/// For the template "source".
html::Data source_of(const Call& call, const store::Workload& workload, const std::string& commit);

// In hosted_job_pages.cpp.
Response hosted_job(const Call& call, const store::HostedJob& job);
Response start_job(const Call& call);
Response cancel_job(const Call& call);
Response open_pull_request(const Call& call);
html::Data hosted_job_line(const store::HostedJob& job);

// In settings_pages.cpp.
Response change_repository(const Call& call);
Response runners(const Call& call);
Response change_runner(const Call& call);
Response tokens(const Call& call);
Response add_token(const Call& call);
Response remove_token(const Call& call);

}  // namespace kernel_gate::dashboard::pages
