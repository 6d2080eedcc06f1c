#pragma once

#include "gate/config/keys.hpp"
#include "gate/config/labels.hpp"

namespace kernel_gate {

inline constexpr int most_nodes = 256;

/// What each job asks for. Whatever is empty is chosen from the rows and the cluster.
struct SlurmSettings {
  std::string partition;
  std::string gres;
  std::string account;
  std::optional<int> cpus;
  std::vector<std::string> options;  ///< Further ones of `srun`.
};

/// Other machines of one kind.
struct Runner {
  std::string name;
  std::vector<std::string> hosts;  ///< As `ssh` takes them. With Slurm, at most one: its login node.
  std::optional<SlurmSettings> slurm;
  std::optional<int> nodes;  ///< The most that are used at once.
  std::string setup;         ///< For bash.
  std::optional<Located> python;
  Labels labels;
  std::optional<double> price_an_hour;  ///< Of one job.
  double queue_timeout = 3600;
  double timeout = 60;  ///< For how long either end may hear nothing from the other.

  /// Whether it says that it has one.
  [[nodiscard]] bool has_gpu() const;
};

/// The configuration's `runners`.
std::vector<Runner> read_runners(const Node& node);

/// From a value of `--on`: one of the `defined` names, `ssh://HOST`, `slurm`, `slurm://HOST`, or a whole
/// definition between braces. Empty for any other word.
std::optional<Runner> find_runner(const std::string& typed, const std::vector<Runner>& defined);

/// The whole definition, which `find_runner` reads without any configuration.
std::string spell_out(const Runner& runner);

}  // namespace kernel_gate
