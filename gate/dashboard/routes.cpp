#include "gate/dashboard/routes.hpp"

#include <algorithm>

#include "gate/dashboard/api.hpp"
#include "gate/dashboard/pages.hpp"
#include "gate/hosting/workloads.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::dashboard {

const std::vector<Route>& all_routes() {
  static const std::vector<Route> routes{
      {"GET", "/health", Need::nothing, api::health},
      {"GET", "/api/v1/openapi.json", Need::nothing, pages::asset},
      {"POST", "/api/v1/runs", Need::uploader, api::add_run, {}, Work::result},
      {"GET",
       "/api/v1/runs",
       Need::visitor,
       api::list_runs,
       {"repository", "branch", "pull_request", "outcome", "limit", "cursor"}},
      {"GET", "/api/v1/runs/{id}", Need::visitor, api::get_run},
      {"DELETE", "/api/v1/runs/{id}", Need::admin, api::remove_run},
      {"POST", "/api/v1/jobs", Need::uploader, api::put_job, {}, Work::result},
      {"GET", "/api/v1/jobs", Need::reader, api::list_jobs, {"repository", "limit", "cursor"}},
      {"GET", "/api/v1/jobs/{id}", Need::reader, api::get_job},
      {"DELETE", "/api/v1/jobs/{id}", Need::admin, api::remove_job},
      {"GET", "/api/v1/repositories", Need::visitor, api::list_repositories, {"limit", "cursor"}},
      {"PATCH", "/api/v1/repositories/{id}", Need::admin, api::change_repository, {"public"}},
      {"GET", "/api/v1/series", Need::visitor, api::list_series, {"repository", "limit", "cursor"}},
      {"GET", "/api/v1/series/{id}", Need::visitor, api::get_series, {"limit", "cursor"}},
      {"GET",
       "/api/v1/series/{id}/measurements",
       Need::visitor,
       api::list_measurements,
       {"format", "limit", "cursor"}},
      {"GET", "/api/v1/runners", Need::reader, api::list_runners, {"limit", "cursor"}},
      {"PATCH", "/api/v1/runners/{id}", Need::server_admin, api::change_runner, {"price_per_hour"}},
      {"GET", "/api/v1/tokens", Need::admin, api::list_tokens, {"limit", "cursor"}},
      {"POST", "/api/v1/tokens", Need::admin, api::add_token, {"role", "name", "repository"}},
      {"DELETE", "/api/v1/tokens/{id}", Need::admin, api::remove_token},

      {"POST",
       "/api/v1/workloads",
       Need::member,
       api::add_workload,
       {"repository", "branch", "path"},
       Work::workload},
      {"GET", "/api/v1/workloads", Need::reader, api::list_workloads, {"limit", "cursor"}},
      {"GET", "/api/v1/workloads/{id}", Need::reader, api::get_workload},
      {"DELETE", "/api/v1/workloads/{id}", Need::member, api::remove_workload, {}, Work::outside},
      {"GET", "/api/v1/workloads/{id}/file", Need::reader, api::get_workload_file},
      {"POST", "/api/v1/workloads/{id}/update", Need::member, api::update_workload, {}, Work::outside},
      {"POST", "/api/v1/workloads/{id}/webhook", Need::nothing, api::take_webhook, {}, Work::webhook},
      {"POST", "/api/v1/workloads/{id}/gate", Need::member, api::add_gate, {}, Work::outside},
      {"POST",
       "/api/v1/workloads/{id}/jobs",
       Need::member,
       api::start_job,
       {"kind", "runtimes", "dtypes", "batch_sizes", "device", "runner", "price_per_hour", "max_time"}},
      {"GET", "/api/v1/workloads/{id}/jobs", Need::reader, api::list_hosted_jobs, {"limit", "cursor"}},
      {"POST", "/api/v1/jobs/{id}/cancel", Need::member, api::cancel_job},
      {"GET", "/api/v1/jobs/{id}/winner", Need::reader, api::get_winner},
      {"POST", "/api/v1/jobs/{id}/pull-request", Need::member, api::open_pull_request, {}, Work::outside},
      {"PUT", "/api/v1/github", Need::member, api::connect_github, {"token"}, Work::outside},
      {"DELETE", "/api/v1/github", Need::member, api::disconnect_github},

      {"GET", "/api/v1/team", Need::reader, api::get_team},
      {"GET", "/api/v1/invitations", Need::admin, api::list_invitations, {"limit", "cursor"}},
      {"POST", "/api/v1/invitations", Need::admin, api::add_invitation, {"name", "role"}},
      {"DELETE", "/api/v1/invitations/{id}", Need::admin, api::remove_invitation},
      {"GET", "/api/v1/teams", Need::server_admin, api::list_teams, {"limit", "cursor"}},
      {"POST", "/api/v1/teams", Need::server_admin, api::add_team, {"name", "storage", "minutes", "jobs"}},
      {"PATCH",
       "/api/v1/teams/{id}",
       Need::server_admin,
       api::change_team,
       {"name", "storage", "minutes", "jobs"}},
      {"PATCH", "/api/v1/server", Need::server_admin, api::change_server, {"sign_up"}},

      {"GET", "/assets/{id}", Need::nothing, pages::asset},
      {"GET", "/sign-in", Need::nothing, pages::sign_in_form},
      {"POST", "/sign-in", Need::nothing, pages::sign_in, {}, Work::sign_in},
      {"POST", "/sign-out", Need::reader, pages::sign_out},
      {"GET", "/", Need::visitor, pages::repositories},
      {"GET", "/repositories/{id}", Need::visitor, pages::repository},
      {"POST", "/repositories/{id}", Need::admin, pages::change_repository},
      {"GET", "/runs", Need::visitor, pages::runs},
      {"GET", "/runs/{id}", Need::visitor, pages::run},
      {"GET", "/series/{id}", Need::visitor, pages::series},
      {"GET", "/jobs", Need::reader, pages::jobs},
      {"GET", "/jobs/{id}", Need::reader, pages::job},
      {"GET", "/runners", Need::reader, pages::runners},
      {"POST", "/runners/{id}", Need::server_admin, pages::change_runner},
      {"GET", "/tokens", Need::admin, pages::tokens},
      {"POST", "/tokens", Need::admin, pages::add_token},
      {"POST", "/tokens/{id}/revoke", Need::admin, pages::remove_token},

      {"GET", "/workloads", Need::reader, pages::workloads},
      {"POST", "/workloads", Need::member, pages::add_workload, {}, Work::workload},
      {"GET", "/workloads/{id}", Need::reader, pages::workload},
      {"POST", "/workloads/{id}/update", Need::member, pages::update_workload, {}, Work::outside},
      {"POST", "/workloads/{id}/delete", Need::member, pages::remove_workload, {}, Work::outside},
      {"POST", "/workloads/{id}/gate", Need::member, pages::add_gate, {}, Work::outside},
      {"POST", "/workloads/{id}/jobs", Need::member, pages::start_job},
      {"POST", "/jobs/{id}/cancel", Need::member, pages::cancel_job},
      {"POST", "/jobs/{id}/pull-request", Need::member, pages::open_pull_request, {}, Work::outside},
      {"GET", "/github", Need::member, pages::github, {}, Work::outside},
      {"POST", "/github", Need::member, pages::change_github, {}, Work::outside},

      {"GET", "/sign-in/{id}", Need::nothing, pages::visit_provider, {}, Work::sign_in},
      {"GET", "/signed-in", Need::nothing, pages::return_from_provider, {}, Work::sign_in},
      {"GET", "/invitations/{id}", Need::nothing, pages::invitation, {}, Work::sign_in},
      {"GET", "/team", Need::reader, pages::team},
      {"POST", "/teams/{id}/enter", Need::reader, pages::change_own_team},
      {"POST", "/invitations", Need::admin, pages::add_invitation},
      {"POST", "/invitations/{id}/withdraw", Need::admin, pages::remove_invitation},
      {"GET", "/server", Need::server_admin, pages::server},
      {"POST", "/server", Need::server_admin, pages::change_server},
      {"POST", "/teams", Need::server_admin, pages::add_team},
      {"POST", "/teams/{id}", Need::server_admin, pages::change_team},
  };
  return routes;
}

std::optional<std::string> Route::match(const std::vector<std::string>& path) const {
  const std::vector<std::string> parts = split(pattern, '/');
  if (!std::ranges::equal(parts, path, [](const std::string& part, const std::string& given) {
        return part == "{id}" || part == given;
      }))
    return std::nullopt;
  const auto place = std::min(std::ranges::find(parts, "{id}") - parts.begin(), std::ssize(path) - 1);
  return path.empty() ? "" : *(path.begin() + place);
}

BodyLimit Route::body_limit() const {
  constexpr std::size_t mebibyte = std::size_t{1} << 20U;
  switch (work) {
    case Work::result:
      return {16 * mebibyte, "The request is larger than the limit of 16 MiB. Split the run with --shard."};
    case Work::workload:
      return {hosting::largest_upload_bytes + small_body_bytes, hosting::upload_is_too_large};
    case Work::webhook:
      return {4 * mebibyte, "The event is larger than 4 MiB. Press Update on the workload's page."};
    default:
      return {};
  }
}

}  // namespace kernel_gate::dashboard
