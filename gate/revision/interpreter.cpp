#include "gate/revision/interpreter.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "gate/result/usage_error.hpp"
#include "gate/system/process.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

constexpr std::string_view answer_marker = "kernel-gate:";

// Valid in every Python, so that one too old can still say so.
constexpr const char* question =
    "import json, site, sys; print('kernel-gate:' + json.dumps([sys.executable, list(sys.version_info[:3]), "
    "[sys.prefix, getattr(sys, 'base_prefix', sys.prefix)], "
    "[p for p in sys.path if p in site.getsitepackages() + [site.getusersitepackages()]], sys.path]))";

std::vector<fs::path> existing_paths(const nlohmann::json& list) {
  std::vector<fs::path> paths;
  for (const auto& entry : list) {
    std::error_code error;
    fs::path path = fs::canonical(entry.get<std::string>(), error);
    if (!error) paths.push_back(std::move(path));
  }
  return paths;
}

fs::path locate(const Located& python, const fs::path& repository) {
  std::string name = python.value;
  if (name.starts_with("~/")) name = environment_variable("HOME").value_or("~") + name.substr(1);
  if (name.find('/') != std::string::npos || entry_exists(repository / name / "pyvenv.cfg"))
    name = repository / name;
  if (name.starts_with('/') && entry_exists(fs::path(name) / "bin/python")) name += "/bin/python";
  if (auto found = find_program(name, inherited_environment())) return std::move(*found);
  throw UsageError(
      fmt::format("{}: there is no Python interpreter '{}'. Name the one that has PyTorch, as in "
                  "--python .venv/bin/python.",
                  python.where, python.value));
}

}  // namespace

Located choose_python(Side side, const Config& file, const Config& flags, const fs::path& repository) {
  for (const auto* named : {&flags.side_python[side], &flags.python, &file.side_python[side], &file.python}) {
    if (*named) return **named;
  }
  std::vector<fs::path> environments{repository / ".venv", repository / "venv"};
  if (const auto active = environment_variable("VIRTUAL_ENV"))
    environments.insert(environments.begin(), *active);
  const std::string where = unnamed_interpreter;
  for (const fs::path& environment : environments) {
    if (entry_exists(environment / "bin/python")) return {environment / "bin/python", where};
  }
  return {find_program("python3", inherited_environment()) ? "python3" : "python", where};
}

Interpreter inspect_interpreter(const Located& python, const fs::path& repository) {
  const fs::path program = locate(python, repository);
  // In the root, version managers see the repository's choice. The first statement keeps its files off
  // sys.path.
  const std::string script =
      fmt::format("import sys; sys.path[:] = [p for p in sys.path if p]; {}", question);
  Environment environment = environment_for_user_code();
  environment["PYTHONDONTWRITEBYTECODE"] = "1";
  environment["PYTHONSAFEPATH"] = "1";  // Python 3.13 imports `linecache` before the first statement.
  const Completed asked = run_to_end(
      {.arguments = {program, "-c", script}, .directory = repository, .environment = environment}, 60);
  const auto start = asked.output.rfind(answer_marker);
  if (!asked.succeeded() || start == std::string::npos) {
    throw UsageError(
        trim(fmt::format("{}: '{}' does not run as a Python interpreter. Name one that does.\n{}",
                         python.where, python.value, asked.log)));
  }
  const auto answer =
      nlohmann::json::parse(split(asked.output.substr(start + answer_marker.size()), '\n').at(0));
  const auto version = answer.at(1).get<std::vector<int>>();
  if (version < std::vector{3, 9}) {
    throw UsageError(fmt::format("{}: '{}' is Python {}. Name a Python 3.9 or later.", python.where,
                                 python.value, fmt::join(version, ".")));
  }
  Interpreter interpreter;
  interpreter.executable = answer.at(0).get<std::string>();
  interpreter.version = fmt::format("{}", fmt::join(version, "."));
  interpreter.prefixes = existing_paths(answer.at(2));
  interpreter.site_folders = existing_paths(answer.at(3));
  interpreter.search_path = existing_paths(answer.at(4));
  return interpreter;
}

}  // namespace kernel_gate
