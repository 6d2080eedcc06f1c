#include "reporters/html/page.hpp"

#include <fmt/format.h>

#include "reporters/html/job_view.hpp"
#include "reporters/html/markup.hpp"
#include "reporters/html/views.hpp"
#include "reporters/summary.hpp"

namespace kernel_gate {
namespace {

std::string page(std::string_view title, std::string_view content) {
  return fmt::format(R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>kernel-gate: {}</title>
<style>
{}</style>
</head>
<body>
<main>
{}</main>
</body>
</html>
)",
                     title, html::stylesheet(), content);
}

}  // namespace

std::string render_html(const Report& report) {
  return page(headline_word(report), html::report_view(report));
}

std::string render_html(const ProfileRun& run, std::size_t most_ops) {
  std::string content = "<h1>Profile</h1>\n" + html::paragraph(name_hardware(run.machine), "aside");
  for (const std::string& warning : run.warnings) content += html::paragraph(warning, "remark warn");
  for (const Profile& profile : run.profiles) content += html::profile_view(profile, most_ops);
  return page("Profile", content);
}

std::string render_html(const Optimization& job) {
  return page(html::text(job.file), html::job_view(job));
}

}  // namespace kernel_gate
