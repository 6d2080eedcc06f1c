#include "gate/config/config_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "gate/config/runtimes.hpp"
#include "gate/config/scalars.hpp"
#include "gate/config/yaml.hpp"

namespace kernel_gate {
namespace {

Keys threshold_keys(ThresholdLayer& layer) {
  const auto percentage_into = [&layer](std::optional<double>& target) {
    return [&layer, &target](const Node& node) {
      target = read_percentage(node);
      if (layer.block_above && layer.band > layer.block_above) {
        node.refuse(
            "'block_above' is below 'band', where changes count as equivalent. Raise it, or narrow the "
            "band.");
      }
    };
  };
  return {{"band", percentage_into(layer.band)},
          {"block_above", percentage_into(layer.block_above)},
          {"probability", into(layer.probability, read_probability)}};
}

Keys settings_keys(SettingsLayer& layer) {
  const auto fail_or_warn = [](const Node& node) {
    return static_cast<Reaction>(read_choice(node, {"fail", "warn"}));
  };
  const auto device_timer = [](const Node& node) {
    return read_choice(node, {"cupti", "cuda_events"}) == 0 ? Clock::cupti : Clock::cuda_events;
  };
  const auto count_pairs = [](const Node& node) { return static_cast<std::size_t>(read_count(node, 1000)); };
  const auto metric_thresholds = [](ThresholdLayer& target) {
    return [&target](const Node& node) { read_map(node, threshold_keys(target), "band: 5%"); };
  };
  Keys keys{{"time", metric_thresholds(layer.time)},
            {"device_time", metric_thresholds(layer.device_time)},
            {"metrics", words_into(layer.metrics, "device_time", read_word<MetricName>)},
            {"outputs", into(layer.outputs, read_word<Reaction>)},
            {"already_broken", into(layer.already_broken, fail_or_warn)},
            {"memory", into(layer.memory, read_word<Reaction>)},
            {"memory_band", into(layer.memory_band, read_percentage)},
            {"rtol", into(layer.rtol, read_tolerance)},
            {"atol", into(layer.atol, read_tolerance)},
            {"timeout", into(layer.timeout, read_duration)},
            {"min_pairs", into(layer.min_pairs, count_pairs)},
            {"long_run", into(layer.long_run, read_duration)},
            {"cold_l2", into(layer.cold_l2, read_switch)},
            {"device_timer", into(layer.device_timer, device_timer)}};
  keys.merge(threshold_keys(layer.thresholds));
  return keys;
}

/// A map from names to arguments, a list of such maps, or a list of arguments that each have a `name`.
std::vector<Case> read_cases(const Node& node) {
  std::vector<Node> named;
  for (Node& item : node.items()) {
    if (item.kind != Node::Kind::map)
      item.refuse("a case needs a name and arguments, as in 'long: {length: 512}'.");
    const auto name = std::ranges::find(item.children, "name", &Node::key);
    if (node.kind == Node::Kind::list && name != item.children.end()) {
      item.key = name->scalar("long");
      item.children.erase(name);
      named.push_back(std::move(item));
    } else {
      named.insert(named.end(), item.children.begin(), item.children.end());
    }
  }
  std::vector<Case> cases;
  std::set<std::string> names;
  for (const Node& entry : named) {
    if (!names.insert(entry.key).second)
      entry.refuse(fmt::format("case '{}' is repeated. Rename one.", entry.key));
    cases.push_back({entry.key, read_arguments(entry)});
  }
  return cases;
}

Keys axis_keys(Axes& axes) {
  const auto runtime = [](const Node& node) { return Located{read_runtime(node), node.where}; };
  const auto batch_size = [](const Node& node) { return read_count(node, std::int64_t{1} << 40U); };
  const auto threads = [](const Node& node) { return static_cast<int>(read_count(node, 1024)); };
  return {{"cases", into(axes.cases, read_cases)},
          {"runtimes", words_into(axes.runtimes, "pytorch_eager", runtime)},
          {"dtypes", words_into(axes.dtypes, "float32", read_dtype)},
          {"batch_sizes", words_into(axes.batch_sizes, "[1, 8]", batch_size)},
          {"threads", words_into(axes.threads, "1", threads)},
          {"device", into(axes.device, read_device)}};
}

Override read_override(const Node& node) {
  Override result{.where = node.where};
  Keys selectors = axis_keys(result.when);
  selectors["cases"] =
      items_into(result.when.cases, [](const Node& name) { return Case{name.scalar("long")}; });
  bool has_condition = false;
  Keys keys = settings_keys(result.settings);
  keys["when"] = [&](const Node& when) {
    read_map(when, selectors, "dtype: float16");
    has_condition = !when.children.empty();
  };
  read_map(node, keys, "when: {dtype: float16}");
  if (!has_condition)
    node.refuse("an override must say which rows it is for, as in 'when: {dtype: float16}'.");
  return result;
}

std::vector<Located> read_path_patterns(const Node& node) {
  std::vector<Located> patterns;
  for (Node& item : node.items()) {
    const std::string typed = item.scalar("kernels/**");
    const std::string negation = typed.starts_with('!') ? "!" : "";
    item.text = typed.substr(std::min(typed.find_first_not_of('/', negation.size()), typed.size()));
    patterns.push_back({negation + read_repository_path(item), item.where});
  }
  if (patterns.empty())
    node.refuse("'paths' is empty. List the files that can affect it, or remove the key.");
  return patterns;
}

Keys scope_keys(Scope& scope) {
  const auto harness = [](const Node& node) {
    return static_cast<Harness>(read_choice(node, {"own", "head"}));
  };
  Keys keys{{"overrides", items_into(scope.overrides, read_override)},
            {"harness", into(scope.harness, harness)},
            {"paths", into(scope.paths, read_path_patterns)},
            {"requires", into(scope.needs, read_labels)},
            {"timers", words_into(scope.timers, "benchmarks.utils.time_kernel", read_timer)}};
  keys.merge(axis_keys(scope.axes));
  keys.merge(settings_keys(scope.settings));
  return keys;
}

void read_suite(const Node& command, const std::string& directory, WorkloadEntry& entry) {
  const Axes& axes = entry.scope.axes;
  if (!entry.path.value.empty() || !axes.cases.empty() || !axes.runtimes.empty() || !axes.dtypes.empty() ||
      !axes.batch_sizes.empty()) {
    command.refuse(
        "a command has its own files and sweep. Remove 'path', 'cases', 'runtimes', 'dtypes' and "
        "'batch_sizes' "
        "beside it.");
  }
  std::vector<std::string> words;
  if (command.kind != Node::Kind::list) words = split_command(command);
  for (const Node& word : command.children) words.push_back(word.text);
  TypedCommand typed = read_command(std::move(words), command);
  if (!typed.python.empty())
    command.refuse(
        fmt::format("start the command with 'python' or 'pytest', and set 'python: {}'.", typed.python));
  typed.suite.directory = directory == "." ? "" : directory;
  if (typed.target.ends_with(".py")) {
    typed.target = read_repository_path({.kind = Node::Kind::scalar,
                                         .where = command.where,
                                         .text = std::filesystem::path(directory) / typed.target});
  }
  entry.path = {typed.target, command.where};
  entry.suite = std::move(typed.suite);
}

bool looks_like_command(const std::string& text) {
  const std::string first = text.substr(0, text.find(' '));
  return first == "pytest" || (first != text && (first == "python" || first == "python3"));
}

WorkloadEntry read_workload(const Node& node) {
  WorkloadEntry entry;
  const auto path = [](const Node& value) { return Located{read_repository_path(value), value.where}; };
  if (node.kind == Node::Kind::scalar) {
    if (!looks_like_command(node.scalar("kernels/attention.py"))) return {.path = path(node)};
    read_suite(node, "", entry);
    return entry;
  }
  std::optional<Node> command;
  std::string directory;
  Keys keys = scope_keys(entry.scope);
  keys["path"] = into(entry.path, path);
  keys["command"] = [&](const Node& value) { command = value; };
  keys["directory"] = into(directory, read_repository_path);
  read_map(node, keys, "path: kernels/attention.py");
  if (command) read_suite(*command, directory, entry);
  if (entry.path.value.empty())
    node.refuse("this workload has no file. Add 'path: kernels/attention.py' or 'command: python bench.py'.");
  if (!command && !directory.empty()) node.refuse("'directory' is where a 'command' starts. Remove it.");
  return entry;
}

/// One command, or a list that stops at the first failure.
std::string read_build(const Node& node) {
  std::string script;
  for (const Node& step : node.items()) script += step.scalar("pip install --no-build-isolation .") + "\n";
  if (script.empty()) node.refuse("'build' is empty. Give a command, or remove the key.");
  return script;
}

/// A number of rows, or a switch.
int read_explained_rows(const Node& node) {
  const std::string text = node.scalar("5");
  if (std::isalpha(static_cast<unsigned char>(text.front())) != 0)
    return read_switch(node) ? default_explained_rows : 0;
  return text == "0" ? 0 : static_cast<int>(read_count(node, 1000));
}

// Other axes can get further values from flags; cases cannot.
void require_known_cases(const Config& config) {
  std::vector<const Scope*> scopes{&config.scope};
  for (const WorkloadEntry& workload : config.workloads) scopes.push_back(&workload.scope);
  // The calls of a suite get their names when it runs.
  if (std::ranges::any_of(config.workloads,
                          [](const WorkloadEntry& entry) { return entry.suite.has_value(); }))
    return;
  std::set<std::string_view> names;
  for (const Scope* scope : scopes) {
    // An executable names further cases when it runs.
    if (std::ranges::any_of(scope->axes.runtimes,
                            [](const Located& name) { return traits_of(name.value).invokes(); }))
      return;
    for (const Case& known : scope->axes.cases) names.insert(known.name.value());
  }
  const std::vector<std::string_view> known(names.begin(), names.end());
  for (const Scope* scope : scopes) {
    for (const Override& entry : scope->overrides) {
      const auto unknown = std::ranges::find_if(
          entry.when.cases, [&](const Case& named) { return !names.contains(*named.name); });
      if (unknown == entry.when.cases.end()) continue;
      Node{.where = entry.where}.refuse(
          fmt::format("there is no case '{}'. {}", *unknown->name,
                      known.empty() ? "Define it under 'cases'." : suggest(*unknown->name, known)));
    }
  }
}

}  // namespace

Config read_config(const Node& root) {
  Config config;
  Keys keys{{"workloads", items_into(config.workloads, read_workload)},
            {"base", into(config.refs.base, located("origin/main"))},
            {"python", into(config.python, located(".venv/bin/python"))},
            {"base_python", into(config.side_python.base, located(".venv-old/bin/python"))},
            {"head_python", into(config.side_python.head, located(".venv/bin/python"))},
            {"budget", into(config.budget, read_duration)},
            {"parallel",
             into(config.parallel, [](const Node& node) { return static_cast<int>(read_count(node, 64)); })},
            {"explain", into(config.explain, read_explained_rows)},
            {"max_file_size", into(config.max_file_size, read_size)},
            {"strict", into(config.strict, read_switch)},
            {"time_all", into(config.time_all, read_switch)},
            {"accept_label", into(config.accept_label, text_like("accept-regression"))},
            {"runners", into(config.runners, read_runners)},
            {"build", into(config.build, read_build)},
            {"build_timeout", into(config.build_timeout, read_duration)},
            {"python_path", items_into(config.python_path, read_repository_path)},
            {"preload", words_into(config.preload, "transformers", text_like("transformers"))},
            {"shared_files", words_into(config.shared_files, "weights/", read_repository_path)},
            {"shared_modules", words_into(config.shared_modules, "my_package", text_like("my_package"))}};
  keys.merge(scope_keys(config.scope));
  read_map(root, keys, "band: 2%");
  require_known_cases(config);
  return config;
}

Config parse_config(std::string text, const std::string& file_name) {
  return read_config(parse_yaml(std::move(text), file_name));
}

}  // namespace kernel_gate
