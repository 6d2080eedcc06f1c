#include "gate/config/runner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "gate/config/scalars.hpp"
#include "gate/config/suite.hpp"
#include "gate/config/yaml.hpp"
#include "gate/system/json.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

constexpr std::string_view ssh_scheme = "ssh://";
constexpr std::string_view slurm_scheme = "slurm://";

bool has_only(std::string_view text, std::string_view signs) {
  constexpr std::size_t longest = 255;
  return !text.empty() && text.size() <= longest && std::ranges::all_of(text, [&](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || mentions(signs, {&letter, 1});
  });
}

/// The host also reaches the shell of a ProxyCommand, so it may hold nothing that a shell would act on.
std::string read_host(const Node& node) {
  std::string host = node.scalar("gpu-box");
  if (host.starts_with(ssh_scheme)) host.erase(0, ssh_scheme.size());
  if (host.ends_with('/')) host.pop_back();
  const std::string place = host.substr(host.rfind('@') + 1);
  if (mentions(host.substr(0, host.size() - place.size()), ":"))
    node.refuse("a host takes no password. Write it as in me@gpu-box, and log in with a key.");
  if (!has_only(host, "._-@:") || place.empty() || host.starts_with('-') || place.starts_with('-') ||
      host == "ssh")
    node.refuse(
        fmt::format("'{}' is no host. Write it as in gpu-box or me@gpu-box:2222.", host.substr(0, 80)));
  return host;
}

std::vector<std::string> read_options(const Node& node) {
  std::vector<std::string> options;
  for (const Node& item : node.items()) std::ranges::copy(split_command(item), std::back_inserter(options));
  if (!options.empty() && !options.front().starts_with('-'))
    node.refuse("'options' are those of srun, such as --qos=short.");
  for (const std::string& option : options) {
    const std::string name = option.substr(0, option.starts_with("--") ? option.find('=') : 2);
    if (mentions(" -l --label -i --input -o --output -e --error --pty ", " " + name + " "))
      node.refuse(fmt::format("the gate talks to a job through its input and output. Leave {} out.", name));
  }
  return options;
}

std::optional<SlurmSettings> read_slurm(const Node& node) {
  SlurmSettings slurm;
  if (node.kind == Node::Kind::scalar) return read_switch(node) ? std::optional(slurm) : std::nullopt;
  read_map(node,
           {{"partition", into(slurm.partition, text_like("gpu"))},
            {"gres", into(slurm.gres, text_like("gpu:1"))},
            {"account", into(slurm.account, text_like("my-group"))},
            {"cpus",
             into(slurm.cpus, [](const Node& count) { return static_cast<int>(read_count(count, 1024)); })},
            {"options", into(slurm.options, read_options)}},
           "partition: gpu");
  return slurm;
}

/// One command, or a list that stops at the first failure.
std::string read_setup(const Node& node) {
  std::vector<std::string> steps;
  for (const Node& step : node.items()) steps.push_back(step.scalar("module load cuda"));
  return steps.size() > 1 ? fmt::format("{{ {}\n}}", fmt::join(steps, "\n} && { "))
                          : fmt::format("{}", fmt::join(steps, ""));
}

Runner read_runner(const Node& node) {
  Runner runner{.name = node.key};
  read_map(
      node,
      {{"name", into(runner.name, text_like("h100"))},
       {"ssh", words_into(runner.hosts, "gpu-box", read_host)},
       {"slurm", into(runner.slurm, read_slurm)},
       {"nodes", into(runner.nodes,
                      [](const Node& count) { return static_cast<int>(read_count(count, most_nodes)); })},
       {"setup", into(runner.setup, read_setup)},
       {"python", into(runner.python, located("~/envs/torch/bin/python"))},
       {"labels", into(runner.labels, read_labels)},
       {"price", into(runner.price_an_hour, read_price)},
       {"queue_timeout", into(runner.queue_timeout, read_duration)},
       {"timeout", into(runner.timeout, read_duration)}},
      "ssh: gpu-box");
  if (runner.hosts.empty() && !runner.slurm)
    node.refuse("a runner needs 'ssh: HOST', 'slurm: true', or both.");
  if (runner.hosts.size() > 1 && runner.slurm) node.refuse("with 'slurm', 'ssh' names one login node.");
  if (std::set(runner.hosts.begin(), runner.hosts.end()).size() < runner.hosts.size())
    node.refuse("a host is repeated, and two runs on it would disturb each other. Keep one.");
  if (runner.name.empty()) runner.name = runner.slurm ? "slurm" : runner.hosts.front();
  if (!has_only(runner.name, "._-@:"))
    node.refuse("a runner's name may have letters, digits, dots, dashes and underscores. Rename it.");
  return runner;
}

nlohmann::json without_unset(nlohmann::json map) {
  const nlohmann::json no_text = "";
  for (auto entry = map.begin(); entry != map.end();)
    entry = entry->empty() || *entry == no_text || *entry == 0 ? map.erase(entry) : std::next(entry);
  return map;
}

}  // namespace

bool Runner::has_gpu() const {
  return !labels.gpus.empty() || labels.capability > 0 || (slurm && mentions(slurm->gres, "gpu"));
}

std::vector<Runner> read_runners(const Node& node) {
  std::vector<Runner> runners;
  if (node.kind == Node::Kind::scalar)
    node.refuse("each runner needs a name and a definition, as in 'h100: {ssh: gpu-box}'.");
  for (const Node& entry : node.children) {
    Runner runner = read_runner(entry);
    if (std::ranges::count(runners, runner.name, &Runner::name) > 0)
      entry.refuse(fmt::format("runner '{}' is repeated. Rename one.", runner.name));
    runners.push_back(std::move(runner));
  }
  return runners;
}

std::optional<Runner> find_runner(const std::string& typed, const std::vector<Runner>& defined) {
  const std::string where = "--on";
  if (typed.starts_with('{')) return read_runner(parse_yaml(typed, where));
  const auto named = std::ranges::find(defined, canonical_name(typed),
                                       [](const Runner& each) { return canonical_name(each.name); });
  if (named != defined.end()) return *named;
  if (canonical_name(typed) == "slurm") return Runner{.name = "slurm", .slurm = SlurmSettings{}};
  const bool is_slurm = typed.starts_with(slurm_scheme);
  if (!is_slurm && !typed.starts_with(ssh_scheme)) return std::nullopt;
  const std::string host = read_host({.kind = Node::Kind::scalar,
                                      .where = where,
                                      .key = "on",
                                      .text = is_slurm ? typed.substr(slurm_scheme.size()) : typed});
  return Runner{
      .name = host, .hosts = {host}, .slurm = is_slurm ? std::optional(SlurmSettings{}) : std::nullopt};
}

std::string spell_out(const Runner& runner) {
  const Labels& labels = runner.labels;
  nlohmann::json map = without_unset(
      {{"name", runner.name},
       {"ssh", runner.hosts},
       {"nodes", runner.nodes.value_or(0)},
       {"setup", runner.setup},
       {"python", runner.python.value_or(Located{}).value},
       {"labels",
        without_unset({{"gpu", labels.gpus},
                       {"memory", labels.memory_bytes == 0 ? "" : fmt::format("{} B", labels.memory_bytes)},
                       {"compute_capability", labels.capability},
                       {"tags", labels.tags}})},
       {"price", runner.price_an_hour.value_or(0)},
       {"queue_timeout", runner.queue_timeout},
       {"timeout", runner.timeout}});
  if (const auto& slurm = runner.slurm) {
    std::vector<std::string> options;
    std::ranges::transform(slurm->options, std::back_inserter(options), shell_word);
    map["slurm"] = without_unset({{"partition", slurm->partition},
                                  {"gres", slurm->gres},
                                  {"account", slurm->account},
                                  {"cpus", slurm->cpus.value_or(0)},
                                  {"options", options}});
  }
  return dump_json(map);
}

}  // namespace kernel_gate
