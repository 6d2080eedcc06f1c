#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

// Commands are described as plain data, so that only one file has to compile CLI11.
namespace kernel_gate {

enum class ExitCode { passed = 0, gate_failed = 1, usage_error = 2, tool_error = 3 };

struct Option {
  std::string name;        ///< "--base", or "FILE" for a positional argument.
  std::string value_name;  ///< Empty for a switch.
  std::string help;
  bool repeats = false;
  bool is_optional = false;  ///< For a positional argument.
};

/// What was typed, by option name. A switch has the value "true".
struct Arguments {
  std::map<std::string, std::vector<std::string>> values;
  std::optional<std::vector<std::string>> command;  ///< What follows `--`.

  [[nodiscard]] std::vector<std::string> all(const std::string& name) const;
  [[nodiscard]] std::optional<std::string> one(const std::string& name) const;
};

struct Subcommand {
  std::string name;
  std::string help;  ///< Without any, it is not listed.
  std::vector<Option> options;
  ExitCode (*action)(const Arguments&) = nullptr;
  bool takes_command = false;
};

Subcommand run_command();
Subcommand report_command();
Subcommand merge_command();
Subcommand comment_command();
Subcommand init_command();
Subcommand doctor_command();
Subcommand calibrate_command();
Subcommand bench_command();
Subcommand profile_command();
Subcommand bisect_command();
Subcommand verify_command();
Subcommand scan_command();
Subcommand optimize_command();
Subcommand jobs_command();
Subcommand mcp_command();
Subcommand upload_command();
Subcommand serve_command();
Subcommand token_command();
Subcommand backup_command();
Subcommand export_command();
Subcommand move_command();
/// What `--on` starts on the far side.
Subcommand agent_command();

/// Runs the command that was asked for, or prints help. Throws UsageError for arguments that it cannot parse.
ExitCode dispatch(const std::vector<Subcommand>& commands, const std::vector<std::string>& words);

}  // namespace kernel_gate
