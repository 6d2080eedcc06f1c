#include "gate/cli/audit_flags.hpp"

#include <fmt/format.h>

#include "gate/audit/domain.hpp"
#include "gate/cli/flags.hpp"
#include "gate/config/scalars.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

void read_limit(const Arguments& arguments, const std::string& flag, std::int64_t& bytes) {
  constexpr std::uintmax_t least = std::uintmax_t{1} << 20U;
  constexpr std::uintmax_t most = std::uintmax_t{1} << 50U;
  const auto text = arguments.one(flag);
  if (!text) return;
  const std::uintmax_t size = read_size(as_node(flag, {*text}));
  if (size < least)
    throw UsageError(fmt::format("{}: '{}' is less than 1 MiB. Write a size such as 4GB.", flag, *text));
  bytes = static_cast<std::int64_t>(std::min(size, most));
}

std::optional<SandboxRequest> read_confinement(const Arguments& arguments) {
  constexpr std::int64_t most_processes = 1 << 20U;
  SandboxRequest sandbox;
  read_limit(arguments, "--max-memory", sandbox.asked.memory_bytes);
  read_limit(arguments, "--max-disk", sandbox.asked.disk_bytes);
  if (const auto count = arguments.one("--max-processes"))
    sandbox.asked.processes = read_count(as_node("--max-processes", {*count}), most_processes);
  for (const std::string& path : arguments.all("--sandbox-read")) {
    std::error_code error;
    const fs::path resolved = fs::canonical(path, error);
    if (error && !arguments.one("--on"))
      throw UsageError(fmt::format("--sandbox-read: there is no {}. Check the path.", path));
    if (!error) sandbox.readable.push_back(resolved);
    sandbox.readable.push_back(fs::absolute(path));
  }
  return arguments.one("--no-sandbox") ? std::nullopt : std::optional(sandbox);
}

}  // namespace

Option sandbox_option() {
  return {"--sandbox", "", "Run the workloads and builds in the sandbox of `verify`, without its checks"};
}

std::vector<Option> sandbox_options() {
  return {{"--no-sandbox", "", "Run the code with your own rights"},
          {"--sandbox-read", "PATH", "A file or folder that the sandbox shows too, read-only", true},
          {"--max-memory", "SIZE", "Of each side (default: half of the machine's)"},
          {"--max-disk", "SIZE", "What each side may write (default: an eighth of the machine's memory)"},
          {"--max-processes", "1024", "Of each side, threads included"}};
}

std::vector<Option> optional_sandbox_options() {
  return concatenate({{sandbox_option()}, sandbox_options()});
}

Option no_scan_option() {
  return {"--no-scan", "", "Leave the static scan out"};
}

std::vector<Option> check_options() {
  return {{"--input", "NAME=DOMAIN", "Keeps an input constant, scaled, positive or in a range such as 0..1",
           true},
          {"--fixed", "shape,strides", "What the task has only one of, so that no other is tried", true},
          {"--eval", "", "Put the modules among the inputs into evaluation mode"},
          no_scan_option(),
          {"--audit-seed", "N", "The secret seed of an earlier run, to draw its values again"}};
}

std::vector<Option> audit_options() {
  return concatenate({check_options(), sandbox_options()});
}

std::vector<Option> verification_options() {
  std::vector<Option> options =
      concatenate({matrix_options(),
                   setup_options(),
                   limit_options(),
                   {{"--band", "2%", "Differences within this count as equivalent"}, seed_option()},
                   {{"--time-compiled", "",
                     "Time the reference under torch.compile too (default: on a GPU, after a gain)"},
                    {"--no-time-compiled", "", "Never do that"}},
                   audit_options()});
  std::erase_if(options, [](const Option& option) {
    return option.name == "--workload" || option.name == "--parallel";
  });
  return options;
}

void read_audit(const Arguments& arguments, Request& request) {
  request.sandbox = read_confinement(arguments);
  AuditRequest audit{.scans = !arguments.one("--no-scan")};
  if (const auto seed = arguments.one("--audit-seed"))
    audit.seed = read_seed("--audit-seed", *seed, largest_audit_seed);
  for (const std::string& text : arguments.all("--input")) {
    const auto equals = text.rfind('=');
    if (equals == std::string::npos)
      throw UsageError("--input: write NAME=DOMAIN, as in --input weight=constant.");
    audit::parse_domain(audit.domains[trim(text.substr(0, equals))] = text.substr(equals + 1), "--input");
  }
  audit.evaluates = arguments.one("--eval").has_value();
  if (arguments.one("--time-compiled")) audit.times_compiled = true;
  if (arguments.one("--no-time-compiled")) audit.times_compiled = false;
  if (const auto fixed = arguments.all("--fixed"); !fixed.empty()) {
    for (const Node& word : as_node("--fixed", fixed).words("shape")) audit.fixed.push_back(word.text);
    audit::read_fixed(audit.fixed, "--fixed");
  }
  request.audit = std::move(audit);
}

std::optional<SandboxRequest> read_sandbox(const Arguments& arguments) {
  if (arguments.one("--sandbox")) return read_confinement(arguments);
  for (const Option& option : sandbox_options()) {
    if (!arguments.all(option.name).empty())
      throw UsageError(option.name + ": it belongs to the sandbox. Add --sandbox.");
  }
  return std::nullopt;
}

Request read_confinable_request(const Arguments& arguments) {
  Request request = read_request_for_one_machine(arguments);
  request.sandbox = read_sandbox(arguments);
  return request;
}

}  // namespace kernel_gate
