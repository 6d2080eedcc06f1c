#include "gate/cli/host_flags.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/cli/audit_flags.hpp"
#include "gate/cli/flags.hpp"
#include "gate/cli/optimize_flags.hpp"
#include "gate/config/config_reader.hpp"
#include "gate/config/scalars.hpp"
#include "gate/config/yaml.hpp"
#include "gate/hosting/providers.hpp"
#include "gate/plan/runner_choice.hpp"
#include "gate/revision/interpreter_view.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

constexpr const char* own_machine = "local";

std::vector<Option> limits_of_sandbox() {
  std::vector<Option> options = sandbox_options();
  std::erase_if(options, [](const Option& option) { return option.name == "--no-sandbox"; });
  return options;
}

/// A server that only shows results needs neither Python nor git, so their absence is no error.
void find_tools(const Request& request, const std::optional<SandboxRequest>& sandbox, hosting::Host& host) {
  try {
    if (!find_program("git", inherited_environment())) throw UsageError("git was not found.");
    const Interpreter python = inspect_interpreter(
        choose_python(Side::head, {}, request.flags, request.directory), request.directory);
    host.python = python.executable;
    SandboxView view = view_for(python, {});
    view.shown.insert(view.shown.end(), sandbox->readable.begin(), sandbox->readable.end());
    for (const fs::path& shown : view.shown) {
      std::error_code absent;
      const bool is_shown = shown.is_absolute() && std::ranges::count(view.hidden, shown) == 0;
      if (is_shown && is_within(fs::canonical(host.folder), fs::canonical(shown, absent)) && !absent)
        throw UsageError(
            fmt::format("Workloads can read {}, and --data is in there. Move it.", shown.string()));
    }
  } catch (const UsageError& error) {
    if (request.flags.python) throw;
    host.obstacle = error.what();
  }
}

hosting::Site site_of(const Runner& runner) {
  return {runner.name,
          {"--on=" + spell_out(runner), "--python=" + runner.python.value_or(Located{"python3"}).value},
          runner.price_an_hour,
          true};
}

void read_sites(const Arguments& arguments, hosting::Host& host) {
  Request request = read_request(arguments);
  if (request.runners == std::vector<std::string>{"none"}) {
    host.obstacle = "It was started with `--on none`.";
    return;
  }
  Arguments confined = arguments;
  confined.values["--sandbox"] = {"true"};
  find_tools(request, read_sandbox(confined), host);
  const Config config =
      request.config_file
          ? parse_config(read_input_file(*request.config_file, largest_config_bytes), *request.config_file)
          : Config{};
  const auto price = arguments.one("--price");
  for (const std::string& typed :
       request.runners.empty() ? std::vector<std::string>{own_machine} : request.runners) {
    hosting::Site site{own_machine,
                       {"--python=" + host.python.string()},
                       price ? std::optional(read_price(as_node("--price", {*price}))) : std::nullopt};
    if (typed != own_machine)
      site = site_of(choose_runners({.runners = {typed}}, config, "--config").front());
    if (std::ranges::count(host.sites, site.name, &hosting::Site::name) > 0)
      throw UsageError(fmt::format("--on: '{}' is repeated. Keep one.", site.name));
    host.sites.push_back(std::move(site));
  }
}

std::string read_service_url(const std::string& flag, const std::string& typed) {
  std::string url = trim(typed);
  while (url.ends_with('/')) url.pop_back();
  if (!hosting::is_safe_url(url)) throw UsageError(fmt::format("{}: give an https URL.", flag));
  return url;
}

std::optional<hosting::Client> read_registration(const Arguments& arguments, const std::string& flag,
                                                 const char* variable) {
  const auto id = arguments.one(flag);
  const auto secret = environment_variable(variable);
  if (id && !secret) throw UsageError(fmt::format("{}: put the client's secret into {}.", flag, variable));
  return id ? std::optional(hosting::Client{trim(*id), trim(*secret)}) : std::nullopt;
}

void read_providers(const Arguments& arguments, hosting::Host& host) {
  constexpr std::size_t shortest_key = 32;
  host.github_url =
      read_service_url("--github-url", arguments.one("--github-url").value_or("https://github.com"));
  host.github_client = read_registration(arguments, "--github-client-id", "KERNEL_GATE_GITHUB_SECRET");
  host.oidc_client = read_registration(arguments, "--oidc-client-id", "KERNEL_GATE_OIDC_SECRET");
  if (host.oidc_client.has_value() != arguments.one("--oidc-issuer").has_value())
    throw UsageError("--oidc-issuer and --oidc-client-id go together. Pass both.");
  if (host.oidc_client) host.oidc_issuer = read_service_url("--oidc-issuer", *arguments.one("--oidc-issuer"));
  const std::string key = trim(environment_variable("KERNEL_GATE_SECRET_KEY").value_or(""));
  if (key.empty() && !host.github_client) return;
  if (key.size() < shortest_key)
    throw UsageError(
        "GitHub's credentials are encrypted with KERNEL_GATE_SECRET_KEY. Set it to what `openssl rand -hex "
        "32` prints, and keep it.");
  host.vault.emplace(key);
}

}  // namespace

std::vector<Option> host_options() {
  return concatenate(
      {{{"--on", "RUNNER",
         "Where jobs run: local (the default), none, or a runner as for `run`; repeat for more", true},
        {"--config", "FILE", "A configuration that names runners"},
        {"--python", "EXE", "This machine's interpreter, with the packages that workloads may import"},
        {"--price", "2.50", "This machine's price an hour"},
        {"--github-url", "URL", "Of a GitHub Enterprise Server"},
        {"--github-client-id", "ID", "Of an OAuth app, whose secret is in KERNEL_GATE_GITHUB_SECRET"},
        {"--oidc-issuer", "URL", "An OpenID Connect provider"},
        {"--oidc-client-id", "ID", "At that provider, with its secret in KERNEL_GATE_OIDC_SECRET"}},
       proposer_options(),
       limits_of_sandbox()});
}

void read_host(const Arguments& arguments, hosting::Host& host) {
  read_providers(arguments, host);
  read_sites(arguments, host);
  Arguments from_anywhere = arguments;
  for (std::string& path : from_anywhere.values["--sandbox-read"]) path = fs::absolute(path);
  host.sandbox_flags = as_typed(from_anywhere, limits_of_sandbox());
  if (const auto named = arguments.one("--proposer"))
    read_word<ProposerKind>(as_node("--proposer", {*named}));
  // It has the server's rights, so it must not start among a team's files.
  for (std::string& command : from_anywhere.values["--command"])
    command = fmt::format("cd {} || exit 127\n{}", shell_word(fs::current_path()), command);
  host.proposer_flags = as_typed(from_anywhere, proposer_options());
  // A key that happens to be set must not send the teams' code to a model.
  if (host.proposer_flags.empty()) host.proposer_flags = {"--proposer=search"};
}

}  // namespace kernel_gate
