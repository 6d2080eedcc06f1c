#include "gate/workflows/doctor.hpp"

#include <fmt/format.h>

#include "gate/cli/console.hpp"
#include "gate/cli/flags.hpp"
#include "gate/result/usage_error.hpp"
#include "reporters/plain_text.hpp"

namespace kernel_gate {
namespace {

Checkup diagnose_with_progress(const Request& request) {
  ConsoleProgress progress;
  return diagnose(request, progress);
}

ExitCode doctor(const Arguments& arguments) {
  constexpr std::size_t label_width = 23;
  ExitCode code = ExitCode::passed;
  if (arguments.one("--labels") && arguments.one("--on"))
    throw UsageError("--labels: they are for a GitHub runner on this machine. Leave --on out.");
  const Checkup checkup = diagnose_with_progress(read_request(arguments));
  const bool only_labels = arguments.one("--labels").has_value();
  for (const Diagnosis& diagnosis : checkup.diagnoses) {
    const char* mark = std::array{"ok", "missing", "PROBLEM"}.at(static_cast<std::size_t>(diagnosis.outcome));
    const std::string finding = wrap(printable_line(diagnosis.finding), std::string(label_width, ' '), 110);
    print(only_labels ? stderr : stdout,
          fmt::format("{:8}{:15}{}", mark, diagnosis.subject, finding.substr(label_width)));
    if (diagnosis.outcome == Outcome::fail) code = ExitCode::usage_error;
  }
  if (only_labels && code == ExitCode::passed)
    print(stdout, fmt::format("{}\n", fmt::join(checkup.runner_labels, ",")));
  return code;
}

}  // namespace

Subcommand doctor_command() {
  return {
      "doctor", "Say what this machine or a runner can run, and how to get the rest",
      concatenate({setup_options(),
                   {{"--labels", "", "Print only the labels for a self-hosted runner on standard output"}}}),
      doctor};
}

}  // namespace kernel_gate
