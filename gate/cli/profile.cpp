#include "gate/workflows/profile.hpp"

#include <algorithm>

#include "gate/cli/audit_flags.hpp"
#include "gate/cli/console.hpp"
#include "gate/cli/flags.hpp"
#include "gate/cli/output_files.hpp"
#include "gate/config/scalars.hpp"
#include "gate/remote/any_executor.hpp"
#include "reporters/html/page.hpp"
#include "reporters/profile.hpp"

namespace kernel_gate {
namespace {

std::vector<Option> file_options() {
  return {figures_option(),
          {"--trace", "FILE", "Write a few calls as a trace that Perfetto opens"},
          {"--html", "FILE", "Write the profile as one self-contained page"}};
}

ProfileRun profile_with_progress(const Arguments& arguments) {
  Request request = read_confinable_request(arguments);
  for (const std::string& path : arguments.all("FILE"))
    request.flags.workloads.push_back({.path = {path, "FILE"}});
  ConsoleProgress progress;
  return profile_working_tree(request, {arguments.one("--counters").has_value()}, any_executor(), progress);
}

ExitCode run_profile(const Arguments& arguments) {
  const OutputFiles files(arguments, file_options());
  const auto top = arguments.one("--top");
  const std::size_t most_ops =
      top ? static_cast<std::size_t>(read_count(as_node("--top", {*top}), 1'000'000)) : usual_most_ops;
  const auto typed_price = arguments.one("--price");
  const auto price =
      typed_price ? std::optional(read_price(as_node("--price", {*typed_price}))) : std::nullopt;
  ProfileRun run = profile_with_progress(arguments);
  run.price_an_hour = price;
  print(files.console(), render_profiles(run, most_ops));
  files.write([&](const std::string& format) {
    if (format == "html") return render_html(run, most_ops);
    return format == "trace" ? write_trace_json(run) : write_profile_json(run);
  });
  const bool has_none =
      std::ranges::none_of(run.profiles, [](const Profile& one) { return one.problem.empty(); });
  return has_none || std::ranges::any_of(run.profiles, &Profile::is_broken) ? ExitCode::gate_failed
                                                                            : ExitCode::passed;
}

}  // namespace

Subcommand profile_command() {
  const std::vector<Option> own{
      {.name = "FILE",
       .value_name = "FILE",
       .help = "The same as --workload",
       .repeats = true,
       .is_optional = true},
      {"--top", "15", "The most ops shown for each row"},
      {"--price", "2.50", "The machine's price an hour, for the cost of a million items"},
      {"--counters", "", "On a GPU, add each kernel's DRAM throughput, SM use and occupancy"}};
  return {"profile", "Show where the working tree's calls spend their time, and what may help",
          concatenate({own,
                       file_options(),
                       matrix_options(),
                       setup_options(),
                       {timeout_option()},
                       optional_sandbox_options()}),
          run_profile, true};
}

}  // namespace kernel_gate
