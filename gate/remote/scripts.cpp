#include "gate/remote/scripts.hpp"

#include <fmt/format.h>
#include <sys/utsname.h>

#include <algorithm>
#include <set>

#include "gate/plan/new_run.hpp"
#include "gate/remote/order.hpp"
#include "gate/system/secrets.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::remote {
namespace {

constexpr int seconds_to_tidy_up = 20;
constexpr int usual_cpus = 4;

// See `frame`. The body is ASCII. It has its own descriptor, since a trap runs under the set-up's
// redirections.
constexpr const char* say_function = R"(say() { printf '\nkernel-gate:%s %s\n%s\n' "$1" "${#2}" "$2" >&9; }
exec 9>&1)";

/// `srun` hands its whole environment to the job.
Environment without_secrets() {
  Environment environment = environment_for_user_code();
  std::erase_if(environment, [](const auto& variable) {
    // A password such as "postgres" can be part of PATH.
    const std::string& value = variable.second;
    const bool is_path = value.starts_with('/') && entry_exists(value.substr(0, value.find(':')));
    return !is_path && redact(value) != value;
  });
  return environment;
}

struct Partition {
  std::string name;
  bool is_default = false;
  int cpus = 0;
  bool has_gpu = false;
};

/// One for each kind of node.
std::vector<Partition> read_partitions(std::string_view text) {
  std::vector<Partition> partitions;
  for (const std::string& line : lines_of(text)) {
    std::vector<std::string> fields = split(line, ' ');
    if (fields.size() < 4 || fields[0] != "partition") continue;
    const bool is_default = fields[1].ends_with('*');
    if (is_default) fields[1].pop_back();
    const auto cpus = static_cast<int>(std::strtol(fields[2].c_str(), nullptr, 10));
    partitions.push_back({fields[1], is_default, cpus, mentions(fields[3], "gpu")});
  }
  return partitions;
}

void keep_if_any(std::vector<Partition>& partitions, bool Partition::*trait) {
  if (std::ranges::any_of(partitions, trait)) std::erase_if(partitions, std::not_fn(std::mem_fn(trait)));
}

}  // namespace

Command shell_on(const std::string& host) {
  // `ssh` passes on only what the user's SendEnv names, and a ProxyCommand may need a token.
  Command command{.environment = host.empty() ? without_secrets() : environment_for_user_code()};
  for (const auto& [name, key] : model_keys()) command.environment.erase(name);
  if (host.empty()) {
    command.environment.erase("SSH_AUTH_SOCK");
    command.arguments = {"bash"};
    command.grace_seconds = seconds_to_tidy_up + 10;
    return command;
  }
  command.arguments = {"ssh", "-T", "-C", "-a", "-x"};
  // A master that this started would take other jobs' connections with it. One of the user's is still used.
  for (const char* option :
       {"BatchMode=yes", "ControlMaster=no", "ClearAllForwardings=yes", "RemoteCommand=none"})
    command.arguments.insert(command.arguments.end(), {"-o", option});
  command.arguments.insert(command.arguments.end(),
                           {mentions(host, ":") ? "ssh://" + host : host, "bash -l"});
  return command;
}

std::string greeting_script() {
  return fmt::format("set +eux\n{}\nsay shell ''\n", say_function);
}

std::string partitions_script(const SlurmSettings& slurm) {
  // Slurm numbers the steps that hold no resources, such as a batch script, from the top.
  return fmt::format(R"sh(if ((${{SLURM_STEP_ID:-4294967295}} < 4294967280)); then say done step
elif [ -n "$SLURM_JOB_ID" ]; then
  gres=$(squeue --noheader --jobs="$SLURM_JOB_ID" --Format=tres-per-node,tres-per-job,tres-per-task </dev/null)
  echo "partition allocation* ${{SLURM_JOB_CPUS_PER_NODE%%[!0-9]*}} gres=${{gres// /}}"; say done 0
else sinfo --noheader --exact {} --format='partition %P %c %G' </dev/null; say done $?
fi
)sh",
                     slurm.partition.empty() ? "" : shell_word("--partition=" + slurm.partition));
}

std::vector<std::string> choose_srun_options(const SlurmSettings& slurm, const Demand& demand,
                                             std::string_view partitions) {
  std::vector<Partition> usable = read_partitions(partitions);
  const auto is_set = [&](std::string_view start) {
    return std::ranges::any_of(slurm.options,
                               [&](const std::string& option) { return option.starts_with(start); });
  };
  const bool names_gpus = !slurm.gres.empty() || is_set("--gres") || is_set("--gpus") || is_set("-G");
  const bool takes_gpu = (demand.uses_gpu || names_gpus) && std::ranges::any_of(usable, &Partition::has_gpu);
  if (takes_gpu) keep_if_any(usable, &Partition::has_gpu);
  if (slurm.partition.empty()) keep_if_any(usable, &Partition::is_default);

  int cpus = usual_cpus;
  std::set<std::string> names;
  for (const Partition& partition : usable) {
    cpus = std::min(cpus, partition.cpus);
    if (takes_gpu && !partition.is_default) names.insert(partition.name);
  }
  // Rows that no node can hold are reported as such by the job.
  for (const Partition& partition : usable) cpus = std::max(cpus, std::min(demand.threads, partition.cpus));

  std::vector<std::string> options{fmt::format("--cpus-per-task={}", slurm.cpus.value_or(std::max(1, cpus)))};
  const auto add = [&](const char* option, const std::string& value) {
    if (!value.empty()) options.push_back(fmt::format("--{}={}", option, value));
  };
  add("partition", slurm.partition.empty() ? fmt::format("{}", fmt::join(names, ",")) : slurm.partition);
  add("gres", takes_gpu && !names_gpus ? "gpu:1" : slurm.gres);
  add("account", slurm.account);
  options.insert(options.end(), slurm.options.begin(), slurm.options.end());
  return options;
}

// A queued `srun` does not read its input, so a watcher finds out that the client has gone. A running agent
// finds out itself, and gets time to tidy up: `srun` would kill it at once if its own output broke.
std::string job_script(const std::vector<std::string>& options) {
  std::vector<std::string> words;
  std::ranges::transform(options, std::back_inserter(words), shell_word);
  return fmt::format(R"({{
relay() {{ cat; cat >/dev/null; }}
watch() {{
  trap '' PIPE
  for ((tick = 0; ; tick++)); do
    echo >&2 || break
    ((tick % 60 != 1)) || squeue --noheader --name={name} --states=PENDING --format='{marker}%i %r' >&2
    sleep 0.5 2>/dev/null
  done
  exec 2>/dev/null
  for ((tick = 0; tick < {grace}; tick++)); do scancel --name={name} --state=PENDING; sleep 1; done
  scancel --name={name}
}}
exec 9>&-
watch >/dev/null &
watcher=$!
unset CUDA_VISIBLE_DEVICES SLURM_LABELIO SLURM_UNBUFFEREDIO
{{ srun {options} --job-name={name} --nodes=1 --ntasks=1 --chdir=/ bash 2>&1 >&3 3>&- | relay >&2; }} 3>&1 | relay
kill $watcher
exit
}}
)",
                     fmt::arg("name", "kernel-gate-" + new_id().substr(0, 8)),
                     fmt::arg("marker", queued_marker), fmt::arg("grace", seconds_to_tidy_up),
                     fmt::arg("options", fmt::join(words, " ")));
}

// The client sends nothing during the set-up, so input that can be read means that it has gone. Any of the
// set-up's own lines may fail it, but those of a file that it sources may not.
std::string agent_script(const Runner& runner) {
  static const std::string digest = digest_of(own_program);
  utsname own{};
  uname(&own);
  return fmt::format(R"sh({{
{say}
refuse() {{ trap - EXIT; say refused "$1"; exit 2; }}
say started "$HOSTNAME"
cd ~ 2>/dev/null
trap 'refuse "its setup line failed. Mend that."' EXIT
trap 'trap - EXIT; exit' TERM
kernel_gate_watcher=$({{ until read -t 0; do sleep 0.2; done; kill 0; }} <&0 >/dev/null 2>&1 9>&- & echo $!)
trap '((${{#BASH_SOURCE[@]}} + ${{#FUNCNAME[@]}})) || exit' ERR
eval {setup} </dev/null >&2
trap - EXIT TERM ERR
set +eux
kill -KILL "$kernel_gate_watcher"
[ "$(uname -sm)" = "Linux {processor}" ] || refuse "it is $(uname -sm), and must be Linux {processor} as this machine is."
for cache in "${{KERNEL_GATE_CACHE:-${{XDG_CACHE_HOME:-$HOME/.cache}}/kernel-gate}}" "${{TMPDIR:-/tmp}}/kernel-gate.$UID" ""; do
  [ -n "$cache" ] || refuse "it has no folder for a cache. Export KERNEL_GATE_CACHE in its setup line."
  cache=${{cache/#\~/$HOME}}
  mkdir -p "$cache/programs" 2>/dev/null && [ -O "$cache" ] && [ -w "$cache/programs" ] && break
done
program=$cache/programs/{digest}
if ! "$program" --version >/dev/null 2>&1; then
  part=$(mktemp "$program.XXXXXX")
  say lacks_program
  head -c {size} >"$part" && [ "$(wc -c <"$part")" = {size} ] && chmod 700 "$part" && mv "$part" "$program"
  rm -f "$part"
  [ -e "$program" ] || exit
  "$program" --version >/dev/null || refuse "it cannot run this build of kernel-gate. Use one for its glibc, and a KERNEL_GATE_CACHE that allows programs."
fi
touch "$program"
KERNEL_GATE_CACHE=$cache exec "$program" agent --timeout {timeout} 9>&-
}}
)sh",
                     fmt::arg("say", say_function), fmt::arg("setup", shell_word(runner.setup)),
                     fmt::arg("processor", std::string(own.machine)), fmt::arg("digest", digest),
                     fmt::arg("size", fs::file_size(own_program)), fmt::arg("timeout", runner.timeout));
}

}  // namespace kernel_gate::remote
