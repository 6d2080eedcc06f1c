#include "gate/dashboard/layout.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/dashboard/assets.hpp"
#include "gate/dashboard/pages.hpp"
#include "gate/system/text.hpp"
#include "reporters/html/views.hpp"

namespace kernel_gate::dashboard {
namespace {

using html::link;
using html::text;

std::string navigation(const Call& call) {
  const Viewer& viewer = call.viewer;
  std::string markup = link("/", "<strong>kernel-gate</strong>") + link("/runs", "Runs");
  if (viewer.meets(Need::reader)) markup += link("/jobs", "Jobs") + link("/runners", "Runners");
  if (viewer.meets(Need::admin)) markup += link("/tokens", "Tokens");
  if (!viewer.token) return markup + link("/sign-in", "Sign in");
  return markup +
         form(call, "/sign-out", fmt::format("<small>{}</small>", text(viewer.token->name)), "Sign out");
}

}  // namespace

std::string session_in(const Request& request) {
  for (const std::string& cookie : split(request.header("cookie"), ';')) {
    const auto equals = cookie.find('=');
    if (trim(cookie.substr(0, equals)) == session_cookie) return trim(cookie.substr(equals + 1));
  }
  return "";
}

Response page(const Call& call, std::string_view title, std::string_view content, int status) {
  return {status, "text/html; charset=utf-8",
          fmt::format(R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{} - kernel-gate</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="/assets/dashboard.css">
</head>
<body>
<header><nav>{}</nav></header>
<main>
{}</main>
</body>
</html>
)",
                      text(title), navigation(call), content)};
}

Response redirect(const std::string& path) {
  return {.status = 303, .headers = {{"Location", path}}};
}

std::string form(const Call& call, std::string_view action, std::string_view controls,
                 std::string_view button) {
  const std::string key =
      call.viewer.session.empty()
          ? ""
          : fmt::format(R"(<input type="hidden" name="form_key" value="{}">)", call.viewer.form_key());
  return fmt::format(R"(<form method="post" action="{}">{}{}<button>{}</button></form>)", action, key,
                     controls, button);
}

std::string input(std::string_view label, std::string_view name, std::string_view value,
                  std::string_view hint) {
  return fmt::format(R"(<label>{}<input name="{}" value="{}" placeholder="{}"></label>)", label, name,
                     text(value), text(hint));
}

std::string choice(std::string_view label, std::string_view name, const std::vector<std::string>& options,
                   std::string_view chosen) {
  std::string markup;
  for (const std::string& option : options) {
    markup += fmt::format(R"(<option value="{}"{}>{}</option>)", text(option),
                          lower_case(option) == lower_case(chosen) ? " selected" : "",
                          option.empty() ? "any" : text(option));
  }
  return fmt::format(R"(<label>{}<select name="{}">{}</select></label>)", label, name, markup);
}

std::string format_minute(UnixTime time) {
  return replace_all(format_utc(time).substr(0, 16), "T", " ");
}

std::string commit_url(const store::Repository& repository, const std::string& commit) {
  return repository.url.empty() ? "" : repository.url + "/commit/" + commit;
}

std::string commit_link(const store::Repository& repository, const std::string& commit) {
  return link(commit_url(repository, commit), html::code(commit.substr(0, 7)));
}

std::string repository_link(const store::Repository& repository) {
  return link(fmt::format("/repositories/{}", repository.id), text(repository.name));
}

std::string origin_of_change(const store::Repository& repository, const std::optional<std::string>& branch,
                             const std::optional<std::int64_t>& pull_request) {
  std::string markup = text(branch.value_or(""));
  if (!pull_request) return markup;
  return markup + " " +
         link(repository.url.empty() ? "" : fmt::format("{}/pull/{}", repository.url, *pull_request),
              fmt::format("#{}", *pull_request));
}

std::string link_to_older(const Call& call, const std::optional<std::string>& cursor) {
  if (!cursor) return "";
  Fields fields = call.fields;
  fields["cursor"] = *cursor;
  return fmt::format("<p>{}</p>\n", link("?" + encode_fields(fields), "Older"));
}

std::string own_url(const Call& call) {
  return (call.is_secure() ? "https://" : "http://") + call.request.header("host");
}

std::string command_block(std::string_view command) {
  return fmt::format("<pre class=\"command\">{}</pre>\n", text(command));
}

Response pages::failure(const Call& call, int status, const std::string& cause) {
  const Request& request = call.request;
  if (status == 401 && request.header("authorization").empty())
    return redirect("/sign-in" +
                    (request.method == "GET" ? "?" + encode_fields({{"next", request.target}}) : ""));
  return page(call, "Error",
              fmt::format("<h1>That did not work</h1>\n{}", html::paragraph(cause, "remark fail")), status);
}

Response pages::asset(const Call& call) {
  const std::vector<EmbeddedFile> files = dashboard_assets();
  const auto file = std::ranges::find(files, call.parameter, &EmbeddedFile::name);
  if (file == files.end()) throw Refusal(404, "There is no such file.");
  Response response{200, "application/json", std::string(file->content), {{"Cache-Control", "max-age=600"}}};
  if (file->name.ends_with(".js")) response.content_type = "text/javascript; charset=utf-8";
  if (file->name.ends_with(".css")) {
    response.content_type = "text/css; charset=utf-8";
    response.body.insert(0, html::stylesheet());
  }
  return response;
}

}  // namespace kernel_gate::dashboard
