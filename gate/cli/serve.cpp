#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "gate/cli/console.hpp"
#include "gate/cli/data_folder.hpp"
#include "gate/cli/flags.hpp"
#include "gate/cli/host_flags.hpp"
#include "gate/config/scalars.hpp"
#include "gate/dashboard/retention.hpp"
#include "gate/dashboard/service.hpp"
#include "gate/hosting/workers.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/system/interrupt.hpp"
#include "gate/system/secrets.hpp"
#include "gate/system/text.hpp"
#include "reporters/plain_text.hpp"

namespace kernel_gate {
namespace {

constexpr const char* usual_address = "127.0.0.1:8765";

dashboard::Address read_address(const std::string& given) {
  const std::string text = trim(given);
  const auto colon = text.rfind(':');
  std::string host = colon == std::string::npos ? "" : text.substr(0, colon);
  std::erase_if(host, [](char letter) { return letter == '[' || letter == ']'; });
  const std::string port = text.substr(colon + 1);
  if (port.empty() || port.size() > 5 || port.find_first_not_of("0123456789") != std::string::npos ||
      std::stoi(port) > 65535 || host.find('/') != std::string::npos)
    throw UsageError(fmt::format("--listen takes HOST:PORT, as in {}, not '{}'.", usual_address, given));
  return {host.empty() ? "127.0.0.1" : host, port};
}

std::optional<std::int64_t> read_days(const Arguments& arguments, const std::string& flag) {
  const auto days = arguments.one(flag);
  return days ? std::optional(read_count(as_node(flag, {*days}), 100'000)) : std::nullopt;
}

void log_line(const std::string& line) {
  print(stderr, fmt::format("{} {}\n", format_utc(current_time()), printable_line(line)));
}

/// It shows no token: a service manager or a container keeps what a server prints, even to a terminal.
std::string how_to_sign_in(store::Store& store, const Arguments& arguments) {
  const bool has_admin =
      std::ranges::count(store.list_tokens(store::first_team), Role::admin, &store::Token::role) > 0;
  return fmt::format(
      "{}: kernel-gate token create --role admin {}\n",
      has_admin ? "Sign in there with a token. For a new one"
                : "It has no admin yet. For a token to sign in with",
      database_url(arguments) ? "--database URL" : "--data " + shell_word(data_folder(arguments)));
}

dashboard::Retention read_retention(const Arguments& arguments) {
  constexpr std::int64_t usual_job_days = 90;
  const auto all_days = read_days(arguments, "--keep-days");
  const auto branch_days = read_days(arguments, "--keep-branch-days");
  const auto job_days = read_days(arguments, "--keep-job-days");
  return {all_days,
          all_days && branch_days ? std::min(all_days, branch_days) : std::max(all_days, branch_days),
          job_days, job_days.value_or(usual_job_days)};
}

dashboard::Traffic read_traffic(const Arguments& arguments) {
  dashboard::Traffic traffic;
  if (const auto limit = arguments.one("--rate-limit"))
    traffic.requests_a_minute = read_count(as_node("--rate-limit", {*limit}), 100'000'000);
  std::ranges::transform(arguments.all("--proxy"), std::back_inserter(traffic.proxies), trim);
  return traffic;
}

ExitCode serve(const Arguments& arguments) {
  guard_model_keys();
  const dashboard::Address address = read_address(arguments.one("--listen").value_or(usual_address));
  const dashboard::Retention retention = read_retention(arguments);
  const dashboard::Traffic traffic = read_traffic(arguments);
  const std::filesystem::path folder = data_folder(arguments);
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on the size of files is then a full disk.
  const auto store = open_store(arguments, store::IfAbsent::create);
  require_writable(store::sqlite_file(folder));
  hosting::Host host{*store, log_line, folder};
  read_host(arguments, host);
  std::jthread pruning;
  std::jthread working;
  dashboard::serve_http(address, dashboard::make_service(host, traffic), [&](int port, bool is_loopback) {
    throw_if_interrupted();
    const std::string name =
        address.host.find(':') == std::string::npos ? address.host : "[" + address.host + "]";
    print(stdout, fmt::format("Serving {} at http://{}:{}\n{}",
                              database_url(arguments) ? "PostgreSQL" : folder.string(), name, port,
                              how_to_sign_in(*store, arguments)));
    if (!is_loopback)
      print(stderr,
            "Warning: other machines can reach this, and tokens travel unencrypted. Put a TLS proxy in "
            "front.\n");
    if (!host.obstacle.empty())
      print(stdout, fmt::format("It runs no jobs. {}\n", printable_line(host.obstacle)));
    working = std::jthread([&](const std::stop_token& stop) { hosting::keep_working(host, stop); });
    pruning = std::jthread(
        [&](const std::stop_token& stop) { dashboard::keep_pruning(*store, retention, stop, log_line); });
  });
  return ExitCode::passed;
}

}  // namespace

Subcommand serve_command() {
  const std::vector<Option> own{
      data_option(),
      database_option(),
      {"--listen", "HOST:PORT", fmt::format("Default: {}. Port 0 takes any that is free.", usual_address)},
      {"--proxy", "ADDRESS", "A proxy on another machine, whose X-Forwarded-For is believed", true},
      {"--rate-limit", "1200", "Requests a minute for each token, person or address"},
      {"--keep-days", "N", "Remove older runs (default: keep all)"},
      {"--keep-branch-days", "N", "The same, for runs that are not merges into the default branch"},
      {"--keep-job-days", "N",
       "Remove older jobs (default: 90 for those that it ran, and keep the uploaded ones)"}};
  return {"serve", "Host the server, which keeps results, and profiles and optimises its teams' workloads",
          concatenate({own, host_options()}), serve};
}

}  // namespace kernel_gate
