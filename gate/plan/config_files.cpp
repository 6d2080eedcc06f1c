#include "gate/plan/config_files.hpp"

#include <fmt/format.h>

#include "gate/config/base_policy.hpp"
#include "gate/config/config_reader.hpp"
#include "gate/config/yaml.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/system/files.hpp"

namespace kernel_gate {
namespace {

/// Resolves links in the folders, as git's root has them resolved, but not in the file's own name.
std::optional<fs::path> relative_to_root(const fs::path& path, const fs::path& root) {
  const fs::path resolved = fs::weakly_canonical(path.parent_path()) / path.filename();
  return is_within(resolved, root) ? std::optional(resolved.lexically_relative(root)) : std::nullopt;
}

std::optional<std::string> read_committed(const Git& repository, const std::string& commit, fs::path name) {
  constexpr int most_links = 8;
  for (int links = 0; links <= most_links; ++links) {
    auto content = repository.ask({"cat-file", "blob", fmt::format("{}:{}", commit, name.string())});
    if (!content || !repository.ask({"ls-tree", commit, "--", name}).value_or("").starts_with("120000 "))
      return content;
    name = (name.parent_path() / *content).lexically_normal();
  }
  return std::nullopt;
}

std::optional<Config> load_committed(const Git& repository, const std::string& commit,
                                     const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (auto text = read_committed(repository, commit, name)) {
      return parse_config(*text + "\n", fmt::format("{}:{}", commit.substr(0, 7), name));
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> find_config_file(const fs::path& root) {
  std::optional<std::string> found;
  for (const char* name : config_file_names) {
    if (!entry_exists(root / name)) continue;
    if (found) throw UsageError(fmt::format("Both {} and {} exist. Keep one.", *found, name));
    found = name;
  }
  return found;
}

Config load_head_config(const Git& repository, const Request& request,
                        const std::optional<std::string>& head_commit) {
  if (const auto& file = request.config_file) {
    return parse_config(read_input_file(request.directory / *file, largest_config_bytes), *file);
  }
  if (head_commit) {
    if (auto config =
            load_committed(repository, *head_commit, {config_file_names.begin(), config_file_names.end()}))
      return *config;
  }
  const auto name = find_config_file(repository.root());
  return name ? parse_config(read_input_file(repository.root() / *name, largest_config_bytes), *name)
              : Config{};
}

std::vector<std::string> config_paths(const Git& repository, const Request& request) {
  std::vector<std::string> paths(config_file_names.begin(), config_file_names.end());
  if (request.config_file) {
    const auto name = relative_to_root(request.directory / *request.config_file, repository.root());
    paths = name ? std::vector{name->string()} : std::vector<std::string>{};
  }
  for (const std::string& path : std::vector(paths)) {
    const fs::path file = repository.root() / path;
    if (fs::is_symlink(file))
      paths.push_back(fs::weakly_canonical(file).lexically_relative(repository.root()));
  }
  return paths;
}

BaseConfig load_base_config(const Git& repository, const Request& request, const std::string& base_commit) {
  try {
    return {load_committed(repository, base_commit, config_paths(repository, request))};
  } catch (const UsageError& error) {
    return {.problem = error.what()};
  }
}

BaseConfig load_base_policy(const Git& repository, const Request& request, const std::string& base_commit) {
  BaseConfig named = load_base_config(repository, request, base_commit);
  const bool stands_alone = named.config ? !named.config->workloads.empty() : false;
  if (stands_alone || !request.config_file) return named;
  BaseConfig usual = load_base_config(repository, {}, base_commit);
  return usual.config ? usual : named;
}

Policy enforced_policy(const BaseConfig& base, const Config& head, RunFacts& run) {
  if (!base.problem.empty()) run.warn("Base's configuration is wrong, so head's is used. " + base.problem);
  return {.enforced = true,
          .accept_label = (base.config ? *base.config : head).accept_label.value_or(default_accept_label)};
}

Config rooted_flags(const Git& repository, const Request& request) {
  Config flags = request.flags;
  for (WorkloadEntry& workload : flags.workloads) {
    if (workload.suite && workload.suite->directory.empty()) {
      const fs::path directory =
          fs::weakly_canonical(request.directory).lexically_relative(repository.root());
      if (directory != ".") workload.suite->directory = directory;
    }
    const fs::path typed = workload.path.value;
    if (workload.suite && typed.extension() != ".py") continue;
    const bool from_root =
        !entry_exists(request.directory / typed) && entry_exists(repository.root() / typed);
    const auto path =
        relative_to_root((from_root ? repository.root() : request.directory) / typed, repository.root());
    if (!path) {
      throw UsageError(
          fmt::format("{}: {} is outside the repository {}. Move it inside; it need not be committed.",
                      workload.path.where, typed.string(), repository.root().string()));
    }
    workload.path.value = *path;
  }
  return flags;
}

}  // namespace kernel_gate
