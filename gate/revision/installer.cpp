#include "gate/revision/installer.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/result/units.hpp"
#include "gate/system/process.hpp"
#include "gate/system/secrets.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

constexpr std::size_t most_releases = 500;

/// uv ignores pip's variables, with which most users name their mirror.
Environment environment_for_uv() {
  Environment environment = environment_for_user_code();
  for (const auto& [pips, uvs] : {std::pair{"PIP_INDEX_URL", "UV_INDEX_URL"},
                                  {"PIP_EXTRA_INDEX_URL", "UV_EXTRA_INDEX_URL"},
                                  {"PIP_CERT", "SSL_CERT_FILE"}}) {
    if (environment.contains(pips)) environment.emplace(uvs, environment.at(pips));
  }
  if (environment.contains("PIP_FIND_LINKS"))
    environment.emplace("UV_FIND_LINKS", replace_all(environment.at("PIP_FIND_LINKS"), " ", ","));
  environment.erase("PYTHONPATH");  // It may lead into the checkout, and uv starts the interpreter.
  environment["UV_PYTHON_DOWNLOADS"] = "never";
  environment["NO_COLOR"] = "1";
  return environment;
}

std::string complaint_of(const Completed& completed, double limit_seconds) {
  if (!completed.status) return fmt::format("uv ran past `build_timeout` ({})", format_time(limit_seconds));
  constexpr std::size_t longest = 400;
  const std::size_t start = std::min(completed.output.find("error:"), completed.output.find("×"));
  const std::string text =
      redact(start == std::string::npos ? last_lines(completed.output, 3) : completed.output.substr(start));
  std::string line = fmt::format(
      "{}", fmt::join(split(replace_all(text.substr(0, text.find("\n\n")), "\n", " "), ' '), " "));
  if (line.ends_with('.')) line.pop_back();
  return line.size() > longest ? line.substr(0, line.rfind(' ', longest)) + " and so on" : line;
}

/// From lines such as " + numpy==2.2.6" and " + mine==1.0 (from URL)".
std::vector<std::string> additions_in(const std::string& plan) {
  std::vector<std::string> additions;
  for (const std::string& line : lines_of(plan)) {
    if (!line.starts_with(" + ")) continue;
    const std::string_view from = " (from ";
    const std::size_t url = line.find(from);
    additions.push_back(
        url == std::string::npos
            ? line.substr(3)
            : fmt::format("{} @ {}", line.substr(3, line.find("==") - 3),
                          line.substr(url + from.size(), line.size() - url - from.size() - 1)));
  }
  return additions;
}

}  // namespace

Installer::Installer(Interpreter interpreter, fs::path folder, const fs::path& cache, bool wheels_only,
                     double limit_seconds)
    : interpreter_(std::move(interpreter)),
      folder_(std::move(folder)),
      wheels_only_(wheels_only),
      limit_seconds_(limit_seconds),
      environment_(environment_for_uv()) {
  fs::create_directories(folder_);
  uv_ = find_uv(cache);
}

fs::path Installer::find_uv(const fs::path& cache) const {
  const fs::path own = cache / "uv";
  Environment places = environment_;
  prepend_path(places, "PATH", interpreter_.executable.parent_path());
  places["PATH"] += ":" + (own / "bin").string();
  const Descriptor lock = wait_for_lock(cache / "uv.lock", LockKind::exclusive);
  if (!find_program("uv", places)) {
    run_to_end({.arguments = {interpreter_.executable, "-m", "pip", "install",
                              "--only-binary=:all:", "--target", own, "uv"},
                .directory = folder_,
                .environment = environment_},
               limit_seconds_, Capture::log_only);
  }
  if (auto uv = find_program("uv", places)) return std::move(*uv);
  throw InstallError("uv is not installed, and pip could not fetch it. Run `pip install uv`");
}

std::string Installer::run_uv(std::vector<std::string> arguments,
                              const std::set<std::string>& indexes) const {
  arguments.insert(arguments.begin(), {"/bin/sh", "-c", R"(exec "$0" "$@" 2>&1)", uv_, "pip"});
  arguments.insert(arguments.end(), {"--python", interpreter_.executable, "--no-progress"});
  if (wheels_only_) arguments.emplace_back("--only-binary=:all:");
  const std::string no_index = lower_case(environment_variable("PIP_NO_INDEX").value_or(""));
  if (no_index == "1" || no_index == "true" || no_index == "yes") arguments.emplace_back("--no-index");
  if (!wheels_only_ && !indexes.empty()) {
    for (const std::string& index : indexes) arguments.push_back("--extra-index-url=" + index);
    arguments.emplace_back("--index-strategy=unsafe-best-match");  // As pip reads such a file.
  }
  const Completed completed =
      run_to_end({.arguments = arguments, .directory = folder_, .environment = environment_}, limit_seconds_);
  if (!completed.succeeded()) throw InstallError(complaint_of(completed, limit_seconds_));
  return completed.output;
}

std::set<Requirement> Installer::plan(const PackageOrder& order) {
  if (order.requirements.empty()) return {};
  // uv looks only into its target for what is installed, so it plans against a folder of the metadata.
  const fs::path installed = folder_ / "installed";
  remove_tree(installed);
  for (const auto& [name, distribution] : list_distributions(interpreter_.search_path)) {
    for (const char* file : {"METADATA", "direct_url.json"}) {
      if (!fs::exists(distribution.metadata / file)) continue;
      copy_entry(fs::canonical(distribution.metadata / file),
                 installed / distribution.metadata.filename() / file);
    }
  }
  std::vector<std::string> constraints;
  for (const Requirement& each : order.constraints) {
    if (!each.names_url() && !mentions(each.text, "[")) constraints.push_back(each.text);
  }
  write_file(folder_ / "constraints.txt", join_lines(constraints) + "\n");

  std::vector<std::string> planning{"install", "--dry-run",    "--target",
                                    installed, "--constraint", "constraints.txt"};
  for (const std::string& name : order.newest) planning.push_back("--upgrade-package=" + name);
  for (const Requirement& each : order.requirements) {
    if (wheels_only_ && each.names_url())
      throw InstallError(fmt::format(
          "`{}` comes from a URL, and code that is not trusted gets only wheels from an index", each.name));
    planning.push_back(each.text);
  }
  std::set<Requirement> planned;
  for (const std::string& text : additions_in(run_uv(planning, order.indexes))) {
    const auto requirement = read_requirement(text);
    if (!requirement) throw InstallError("uv's plan could not be read. Try a newer uv");
    planned.insert(*requirement);
  }
  return planned;
}

void Installer::install(const std::set<Requirement>& planned, const std::set<std::string>& indexes,
                        const fs::path& target) {
  std::vector<std::string> arguments{"install", "--no-deps", "--compile-bytecode", "--target", target};
  for (const Requirement& each : planned) arguments.push_back(each.text);
  if (!planned.empty()) std::ignore = run_uv(arguments, indexes);
}

std::optional<std::string> Installer::newest_release(const std::string& requirement) const {
  write_file(folder_ / "wanted.txt", requirement + "\n");
  try {
    const std::string pinned =
        run_uv({"compile", "--quiet", "--no-deps", "--no-header", "--no-annotate", "wanted.txt"});
    return trim(pinned.substr(pinned.rfind('=') + 1));
  } catch (const InstallError& error) {
    if (mentions(error.what(), "No solution found")) return std::nullopt;
    throw;
  }
}

std::vector<std::string> Installer::releases(const std::string& package, const std::string& first,
                                             const std::string& last) {
  const auto exactly = [&](const std::string& version) {
    if (auto found = newest_release(fmt::format("{}=={}", package, version))) return *found;
    throw InstallError(
        fmt::format("{} has no release {} that this interpreter can install", package, version));
  };
  std::string oldest = exactly(first);
  std::string newest = exactly(last);
  const bool descends = !newest_release(fmt::format("{}=={},>={}", package, newest, oldest));
  if (descends) std::swap(oldest, newest);
  std::vector<std::string> found{newest};
  while (const auto earlier = newest_release(fmt::format("{}>{},<{}", package, oldest, found.back()))) {
    if (found.size() == most_releases)
      throw InstallError(fmt::format("{} has more than {} releases in between. Name two that are closer",
                                     package, most_releases));
    found.push_back(*earlier);
  }
  if (oldest != newest) found.push_back(oldest);
  if (!descends) std::ranges::reverse(found);
  return found;
}

}  // namespace kernel_gate
