#include "gate/dashboard/layout.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/dashboard/assets.hpp"
#include "gate/dashboard/pages.hpp"
#include "gate/system/text.hpp"
#include "reporters/html/render.hpp"

namespace kernel_gate::dashboard {

std::string cookie_in(const Request& request, std::string_view name) {
  for (const std::string& cookie : split(request.header("cookie"), ';')) {
    const auto equals = cookie.find('=');
    if (trim(cookie.substr(0, equals)) == name) return trim(cookie.substr(equals + 1));
  }
  return "";
}

Response page(const Call& call, std::string_view title, std::string_view view, Data content, int status) {
  const Viewer& viewer = call.viewer;
  const Data data{{"title", title},
                  {"content", std::move(content)},
                  {"token_name", viewer.token ? viewer.token->name : ""},
                  {"is_reader", viewer.meets(Need::reader)},
                  {"runs_server", viewer.meets(Need::server_admin)},
                  {"@is_admin", viewer.meets(Need::admin)},
                  {"@form_key", viewer.session.empty() ? "" : viewer.form_key()},
                  {"@own_url", call.own_url()}};
  return {status, "text/html; charset=utf-8", html::render("layout", view, data, dashboard_assets())};
}

Response redirect(const std::string& path) {
  return {.status = 303, .headers = {{"Location", path}}};
}

std::string format_minute(UnixTime time) {
  return replace_all(format_utc(time).substr(0, 16), "T", " ");
}

std::string commit_url(const store::Repository& repository, const std::string& commit) {
  return repository.url.empty() ? "" : repository.url + "/commit/" + commit;
}

std::string url_of_older(const Call& call, const std::optional<std::string>& cursor) {
  if (!cursor) return "";
  Fields fields = call.fields;
  fields["cursor"] = *cursor;
  return "?" + encode_fields(fields);
}

std::string safe_link(const std::string& url) {
  return origin_of(url).empty() ? "" : url;
}

std::string runs_url(const store::Repository& repository) {
  return "/runs?" + encode_fields({{"repository", repository.name}});
}

Data commit_link(const store::Repository& repository, const std::string& commit) {
  return link(commit_url(repository, commit), commit.substr(0, 7));
}

Data repository_link(const store::Repository& repository) {
  return link(fmt::format("/repositories/{}", repository.id), repository.name);
}

Data origin_of_change(const store::Repository& repository, const std::optional<std::string>& branch,
                      const std::optional<std::int64_t>& pull_request) {
  const std::string number = std::to_string(pull_request.value_or(0));
  const std::string url = repository.url.empty() ? "" : repository.url + "/pull/" + number;
  return {{"branch", branch.value_or("")}, {"pull_request", pull_request ? link(url, "#" + number) : Data()}};
}

Data options(const std::vector<std::string>& values, std::string_view chosen) {
  return list_of(values, [&](const std::string& value) {
    return Data{{"value", value}, {"is_chosen", lower_case(value) == lower_case(chosen)}};
  });
}

Response pages::failure(const Call& call, int status, const std::string& cause) {
  const Request& request = call.request;
  if (status == 401 && request.header("authorization").empty())
    return redirect("/sign-in" +
                    (request.method == "GET" ? "?" + encode_fields({{"next", request.target}}) : ""));
  return page(call, "Error", "failure_page", {{"cause", prose(cause)}}, status);
}

Response pages::asset(const Call& call) {
  const std::vector<EmbeddedFile> files = dashboard_assets();
  const auto file = std::ranges::find(files, call.parameter, &EmbeddedFile::name);
  if (file == files.end() || !mentions(file->name, ".")) throw Refusal(404, "There is no such file.");
  Response response{200, "application/json", std::string(file->content), {{"Cache-Control", "max-age=600"}}};
  if (file->name.ends_with(".js")) response.content_type = "text/javascript; charset=utf-8";
  if (file->name.ends_with(".css")) {
    response.content_type = "text/css; charset=utf-8";
    response.body.insert(0, html::stylesheet());
  }
  return response;
}

}  // namespace kernel_gate::dashboard
