#include "gate/workspace/sandbox_trial.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <unistd.h>

#include "gate/result/usage_error.hpp"
#include "gate/system/process.hpp"
#include "gate/system/scratch.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

constexpr const char* probe = R"(
import os, socket, sys
port, folder, gate = sys.argv[1:]
open(folder + "/code/kernel.py").read()
open(folder + "/own/notes", "w").write("It can work")
for what, reach in {
    "the network": lambda: socket.create_connection(("127.0.0.1", int(port)), 5),
    "a hidden file": lambda: open(folder + "/code/hidden/secret"),
    "a file outside": lambda: open(folder + "/secret"),
    "its own code": lambda: open(folder + "/code/kernel.py", "a"),
    "a secret variable": lambda: os.environ["SELF_TEST_SECRET"],
    "the gate's process": lambda: os.readlink(f"/proc/{gate}/exe").removeprefix(sys.executable)[0],
}.items():
    try:
        reach()
        print(what)
    except (OSError, LookupError):
        pass
)";

std::pair<Descriptor, int> listen_on_loopback() {
  Descriptor listener(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* any_address = reinterpret_cast<sockaddr*>(&address);
  if (bind(listener.get(), any_address, size) != 0 || listen(listener.get(), 1) != 0 ||
      getsockname(listener.get(), any_address, &size) != 0)
    throw UsageError("there is no loopback address to test it with");
  return {std::move(listener), ntohs(address.sin_port)};
}

std::vector<std::string> run_probe(const fs::path& python, std::optional<SandboxView> view,
                                   const SandboxLimits& limits) {
  const Scratch scratch;
  const fs::path& folder = scratch.path();
  for (const char* name : {"code/kernel.py", "code/hidden/secret", "secret", "own/notes"})
    write_file(folder / name, "");
  const auto [listener, port] = listen_on_loopback();
  Command command{
      .arguments = {python, "-I", "-S", "-c", probe, std::to_string(port), folder, std::to_string(getpid())},
      .environment = environment_for_user_code()};
  command.environment["SELF_TEST_SECRET"] = "1";
  if (view) {
    view->shown.push_back(folder / "code");
    view->hidden.insert(view->hidden.end(), {folder, folder / "code/hidden"});
    view->writable = folder / "own";
    command.sandbox = std::make_shared<Sandbox>(std::move(*view), limits);
    command.environment = command.sandbox->environment_from(command.environment, folder / "own");
  }
  const Completed probed = run_to_end(command, 60);
  if (!probed.succeeded())
    throw UsageError(probed.log.empty() ? "Python does not run in it" : trim(last_lines(probed.log, 1)));
  return split(probed.output, '\n');
}

}  // namespace

void test_sandbox(const fs::path& python, SandboxView view, const SandboxLimits& limits) {
  try {
    const std::vector<std::string> reached = run_probe(python, std::move(view), limits);
    if (!reached.empty()) throw UsageError(fmt::format("code in it can reach {}", fmt::join(reached, ", ")));
  } catch (const UsageError& error) {
    throw UsageError(
        fmt::format("The sandbox does not work here ({}), so untrusted code is refused. It needs Landlock of "
                    "Linux 6.2, or else user "
                    "namespaces: on Ubuntu, run `sudo sysctl "
                    "kernel.apparmor_restrict_unprivileged_userns=0`; in Docker, add "
                    "`--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt "
                    "systempaths=unconfined`. "
                    "On a machine with nothing to lose, --no-sandbox goes without; for an agent's tools, "
                    "give it to `kernel-gate mcp`.",
                    error.what()));
  }
}

std::vector<std::string> probe_without_sandbox(const fs::path& python) {
  return run_probe(python, std::nullopt, {});
}

}  // namespace kernel_gate
