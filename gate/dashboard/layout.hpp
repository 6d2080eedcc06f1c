#pragma once

#include "gate/dashboard/call.hpp"
#include "reporters/html/data.hpp"

// What the pages share.
namespace kernel_gate::dashboard {

using html::badge;
using html::Data;
using html::link;
using html::list_of;
using html::prose;
using html::table_of;

inline constexpr std::string_view session_cookie = "kernel_gate_session";

/// The cookie's value; empty without one.
std::string cookie_in(const Request& request, std::string_view name);

/// The template `view`, filled with `content`, under the navigation.
Response page(const Call& call, std::string_view title, std::string_view view, Data content,
              int status = 200);
Response redirect(const std::string& path);

/// "2026-03-01 12:00", in UTC.
std::string format_minute(UnixTime time);
/// Empty if the repository's is not known.
std::string commit_url(const store::Repository& repository, const std::string& commit);
/// The same page, from a cursor on. Empty without one.
std::string url_of_older(const Call& call, const std::optional<std::string>& cursor);
/// Empty unless it is http or https.
std::string safe_link(const std::string& url);
/// Of the list of its runs.
std::string runs_url(const store::Repository& repository);

/// For the template "commit".
Data commit_link(const store::Repository& repository, const std::string& commit);
Data repository_link(const store::Repository& repository);
/// For the template "origin": the branch and the pull request.
Data origin_of_change(const store::Repository& repository, const std::optional<std::string>& branch,
                      const std::optional<std::int64_t>& pull_request);
/// For the template "option". An empty one reads "any".
Data options(const std::vector<std::string>& values, std::string_view chosen);

}  // namespace kernel_gate::dashboard
