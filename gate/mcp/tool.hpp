#pragma once

#include "gate/mcp/server.hpp"
#include "gate/mcp/tasks.hpp"
#include "gate/system/json.hpp"

namespace kernel_gate::mcp {

using Json = nlohmann::json;

enum class Type {
  text,
  path,  ///< Of something in the repository. A tool gets it from the root, with links resolved.
  count,
  number,
  flag,
};

struct Parameter {
  enum class Form { optional, required, list };

  std::string name;
  Type type = Type::text;
  std::string description;
  Form form = Form::optional;
  std::string flag;  ///< Of the command that a write tool passes it on to.
  std::vector<std::string> choices;
};

struct Session {
  const Settings& settings;
  Tasks tasks;
};

enum class Effect { reads, runs, edits, publishes };

struct Tool {
  std::string name;
  std::string description;
  Effect effect = Effect::reads;
  std::vector<Parameter> parameters;
  /// Gets checked arguments, and gives an object. Throws UsageError or BackendError.
  Json (*call)(Session& session, const Tool& tool, const Json& arguments) = nullptr;
  /// If it answers with a job: how long to wait for its end, unless `wait_seconds` says.
  std::optional<double> usual_wait;

  /// As `tools/list` gives it.
  [[nodiscard]] Json describe() const;
  /// Without nulls. Throws UsageError with the fix.
  [[nodiscard]] Json check(const Json& arguments, const fs::path& root) const;
};

std::vector<Tool> read_tools();
std::vector<Tool> write_tools();
/// They need a dashboard.
std::vector<Tool> server_tools();

/// With the parameters that choose rows.
std::vector<Parameter> with_matrix(std::vector<Parameter> own);

}  // namespace kernel_gate::mcp
