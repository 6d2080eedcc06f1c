#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "gate/config/runner.hpp"
#include "gate/config/settings.hpp"
#include "gate/config/suite.hpp"

namespace kernel_gate {

inline constexpr std::array config_file_names{".kernel-gate.yml", ".kernel-gate.yaml"};

struct Case {
  std::optional<std::string> name;
  std::string arguments = "{}";  ///< A JSON object: further keyword arguments of make_inputs.
};

/// An empty list means "not set here".
struct Axes {
  std::vector<Case> cases;
  std::vector<Located> runtimes;
  std::vector<std::string> dtypes;
  std::vector<std::int64_t> batch_sizes;
  std::vector<int> threads;
  std::optional<Device> device;
};

/// Settings for the rows that match every axis named in `when`.
struct Override {
  Axes when;
  SettingsLayer settings;
  std::string where;
};

/// Whose copy of the workload file base runs.
enum class Harness { own, head };

/// What can be set for all workloads or for one.
struct Scope {
  Axes axes;
  SettingsLayer settings;
  std::vector<Override> overrides;
  std::optional<Harness> harness;
  std::vector<Located> paths;       ///< Patterns of the files that can affect it. Empty: any file can.
  std::vector<std::string> timers;  ///< A library's own, by their dotted names.
  std::optional<Labels> needs;      ///< Of the machine.
};

struct WorkloadEntry {
  Located path;  ///< For a suite whose files are found only when it runs, "pytest" or its module.
  Scope scope;
  std::optional<Suite> suite;

  /// Whether a row of this file may come from it.
  [[nodiscard]] bool covers(const std::string& file) const;
};

/// The configuration file, or the command line in the same form.
struct Config {
  Scope scope;
  std::vector<WorkloadEntry> workloads;

  Sides<std::optional<Located>> refs;
  std::optional<Located> python;
  Sides<std::optional<Located>> side_python;
  std::optional<double> budget;
  std::optional<int> parallel;
  std::optional<int> explain;  ///< The most rows.
  std::optional<std::uintmax_t> max_file_size;
  std::optional<bool> strict;
  std::optional<bool> time_all;
  std::optional<std::string> accept_label;
  std::optional<std::string> build;
  std::optional<double> build_timeout;
  std::vector<std::string> python_path;
  std::vector<std::string> shared_modules;
  std::vector<std::string> shared_files;  ///< Patterns of ignored files that no change can affect.
  std::vector<std::string> preload;
  std::vector<Runner> runners;
};

}  // namespace kernel_gate
