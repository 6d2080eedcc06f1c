#include "gate/remote/agent.hpp"

#include "gate/cli/flags.hpp"
#include "gate/config/scalars.hpp"
#include "gate/workflows/doctor.hpp"

namespace kernel_gate {
namespace {

ExitCode run_agent(const Arguments& arguments) {
  remote::serve_client(read_duration(as_node("--timeout", {arguments.one("--timeout").value_or("")})),
                       examine_for_client);
  return ExitCode::passed;
}

}  // namespace

Subcommand agent_command() {
  return {"agent", "", {{"--timeout", "60s", "For how long the client may be silent"}}, run_agent};
}

}  // namespace kernel_gate
