#include <fmt/format.h>
#include <unistd.h>

#include <set>

#include "gate/cli/audit_flags.hpp"
#include "gate/cli/console.hpp"
#include "gate/cli/flags.hpp"
#include "gate/cli/optimize_flags.hpp"
#include "gate/config/scalars.hpp"
#include "gate/mcp/install.hpp"
#include "gate/mcp/server.hpp"
#include "gate/plan/config_files.hpp"
#include "gate/plan/runner_choice.hpp"
#include "gate/publish/upload.hpp"
#include "gate/revision/interpreter.hpp"
#include "gate/system/secrets.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

std::vector<Option> server_options() {
  return {
      {"--dashboard", "URL", "Use this server too, with an `agent` or `member` token in KERNEL_GATE_TOKEN"},
      {"--read-only", "", "Hide and refuse the write tools, as KERNEL_GATE_MCP_READ_ONLY=1 does"}};
}

std::vector<Option> safety_options() {
  return concatenate({sandbox_options(), {no_scan_option()}});
}

/// A value that is not understood must not leave the write tools on.
bool is_read_only(const Arguments& arguments) {
  const std::set<std::string> off{"", "0", "false", "no", "off"};
  return arguments.one("--read-only") ||
         !off.contains(lower_case(trim(environment_variable("KERNEL_GATE_MCP_READ_ONLY").value_or(""))));
}

McpClient read_client(const Arguments& arguments) {
  const auto typed = arguments.one("--client");
  if (!typed) throw UsageError("Pass --client claude-code, cursor, codex or vscode.");
  const std::map<std::string, std::string> aliases{
      {"claude", "claude_code"}, {"vs_code", "vscode"}, {"code", "vscode"}};
  const auto alias = aliases.find(canonical_name(*typed));
  return read_word<McpClient>(as_node("--client", {alias == aliases.end() ? *typed : alias->second}));
}

/// Mistakes would otherwise show only once an agent calls a tool.
void check_passed_flags(const Arguments& arguments) {
  Arguments limits = arguments;
  limits.values.erase("--sandbox-read");  // Its paths may start at the root, and not here.
  Request unused;
  read_audit(limits, unused);
  if (const auto named = arguments.one("--proposer"))
    read_word<ProposerKind>(as_node("--proposer", {*named}));
}

/// A server reads paths from the root, wherever its client starts it. Links stay, as a venv's python is one.
Arguments with_paths_from(const fs::path& root, Arguments arguments) {
  for (const std::string flag : {"--config", "--python", "--sandbox-read"}) {
    if (!arguments.values.contains(flag)) continue;
    for (std::string& value : arguments.values[flag]) {
      if (value.starts_with('/') || (flag != "--config" && arguments.one("--on")) ||
          (flag == "--python" && !mentions(value, "/") && !fs::is_directory(value)))
        continue;
      if (!entry_exists(value))
        throw UsageError(fmt::format("{}: there is no {}. Check the path.", flag, value));
      const fs::path path = fs::absolute(value).lexically_normal();
      value = is_within(path, root) ? "." / path.lexically_relative(root) : path;
    }
  }
  return arguments;
}

Sides<std::string> choose_interpreters(const mcp::Settings& settings, const Arguments& arguments) {
  if (const auto named = arguments.one("--python")) return {*named, *named};
  Config config;
  try {
    config = load_head_config(
        Git(settings.root), {.directory = settings.root, .config_file = settings.config_file}, std::nullopt);
  } catch (const UsageError&) {
    config = {};  // The tools say what is wrong with it, and the agent may mend it.
  }
  return {choose_python(Side::base, config, {}, settings.root).value,
          choose_python(Side::head, config, {}, settings.root).value};
}

std::vector<std::string> spell_out_runners(const mcp::Settings& settings, const Arguments& arguments) {
  Request request = read_request_for_one_machine(arguments);
  if (request.runners.empty()) return {};
  request.directory = settings.root;
  const Runner runner =
      choose_runners(request, load_head_config(Git(settings.root), request, std::nullopt)).front();
  // An interpreter is first run outside the sandbox, so the configuration must not choose one either.
  std::vector<std::string> flags{"--on=" + spell_out(runner)};
  if (!request.flags.python) flags.push_back("--python=" + runner.python.value_or(Located{"python3"}).value);
  return flags;
}

ExitCode run_mcp(const Arguments& arguments) {
  guard_model_keys();
  const fs::path start = arguments.one("--root").value_or(".");
  if (!fs::is_directory(start))
    throw UsageError(fmt::format("--root: there is no folder {}. Check the path.", start.string()));
  Arguments without_runners = arguments;
  without_runners.values.erase("--on");
  mcp::Settings settings{fs::canonical(Git::enclosing(fs::absolute(start)).root()),
                         is_read_only(arguments),
                         arguments.one("--dashboard"),
                         arguments.one("--config"),
                         as_typed(without_runners, setup_options()),
                         as_typed(arguments, sandbox_options()),
                         as_typed(arguments, safety_options()),
                         as_typed(arguments, proposer_options())};
  if (settings.dashboard) require_dashboard_url(*settings.dashboard, "--dashboard");
  check_passed_flags(arguments);
  settings.runner_flags = spell_out_runners(settings, arguments);
  if (const auto action = arguments.one("ACTION")) {
    read_choice({.kind = Node::Kind::scalar, .where = "mcp", .key = "ACTION", .text = *action}, {"install"});
    const auto flags =
        as_typed(with_paths_from(settings.root, arguments),
                 concatenate({server_options(), setup_options(), proposer_options(), safety_options()}));
    print(stdout,
          fmt::format("{}\n", fmt::join(mcp::install(read_client(arguments), settings.root, flags), "\n")));
    return ExitCode::passed;
  }
  if (arguments.one("--client")) throw UsageError("--client belongs to `kernel-gate mcp install`.");
  if (isatty(STDIN_FILENO) == 1)
    print(stderr,
          "This waits for an MCP client on its standard input. To set one up: kernel-gate mcp install "
          "--client NAME\n");
  if (!arguments.one("--no-sandbox")) settings.interpreters = choose_interpreters(settings, arguments);
  mcp::serve(settings);
  return ExitCode::passed;
}

}  // namespace

Subcommand mcp_command() {
  const std::vector<Option> own{
      {.name = "ACTION",
       .value_name = "ACTION",
       .help = "`install` sets a client up, with the other flags given here",
       .is_optional = true},
      {"--client", "NAME", "For `install`: claude-code, cursor, codex or vscode"},
      {"--root", "FOLDER", "The repository (default: the one around the current folder)"}};
  return {"mcp", "Serve the gate's tools to a coding agent, over standard input and output",
          concatenate({own, server_options(), setup_options(), proposer_options(), safety_options()}),
          run_mcp};
}

}  // namespace kernel_gate
