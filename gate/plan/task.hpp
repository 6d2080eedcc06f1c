#pragma once

#include <limits>
#include <set>

#include "gate/plan/request.hpp"

namespace kernel_gate {

/// One side's code, and how it is set up.
struct SourceTree {
  std::string commit;
  bool is_working_tree = false;  ///< With that commit checked out.
  Located python;
  std::vector<std::string> builds;    ///< Scripts, of which the first that works is used.
  std::vector<std::string> packages;  ///< Requirements that are laid over the interpreter's environment.
};

/// Two files of one working tree, of which each side runs one.
struct Rivals {
  Sides<std::string> paths;                         ///< From the root.
  std::map<std::string, fs::path> candidate_files;  ///< What head alone is given, and from where.
};

/// The rows that one job measures, of a run that has several.
struct Portion {
  std::set<std::string> keys;  ///< From `key_on_any_device`, before any suite is listed.
  Shard of_suites;             ///< Its share of the rows that those suites turn out to have.
  std::size_t runners = 1;     ///< How many measure the same rows, each with its own chance of a false alarm.
  Labels labels;               ///< What its runner says that it has.
};

/// The rows. They are listed where the task runs, since they depend on its GPU and on what the builds make.
struct Matrix {
  Config flags;  ///< With paths from the root.
  Config head;
  std::optional<Config> base;
  bool is_base_binding = false;
  std::vector<std::string> config_files;  ///< A change to one touches every row.
  std::string filter;
  std::optional<Shard> shard;
  int gpu_shards = 0;
  std::optional<Portion> portion;  ///< Of the shard.
  std::string baseline_runtime;    ///< If set, base runs under it, and head under each of the others.

  [[nodiscard]] bool times_all() const {
    return (is_base_binding && base->time_all.value_or(false)) ||
           flags.time_all.value_or(head.time_all.value_or(false));
  }
};

struct Timing {
  std::optional<double> budget;  ///< Without one, it is set from what the first pairs cost.
  int parallel = 1;              ///< The most pairs of processes that run at once.
  bool times_one_pair = false;   ///< Others can then only start beside it.
  std::size_t least_pairs = 0;   ///< For each row, while the budget lasts, unless it blocks.
  bool outlasts_budget = false;  ///< Until each row has the pairs that a verdict needs.
  std::size_t most_pairs = std::numeric_limits<std::size_t>::max();
  double margin = 0;  ///< A row gets no more pairs once it is credibly within its band plus this.
  double most_seconds_for_stalls =
      std::numeric_limits<double>::infinity();  ///< For a metric's floor on calls.
  bool is_brief = false;                        ///< Speed is a side issue, so the default budget is short.
  bool awaits_all_metrics = true;  ///< Else later ones outlast the first only to confirm a slowdown.
  bool earns_pass = true;          ///< Else times are only reported, and `min_pairs` does not apply.
  bool hurries_after_failure =
      false;  ///< Once one row blocks, the others get only the pairs that they are assured of.
  bool spares_unreached = false;  ///< Rows that provably run the same on both sides are then not timed.
  bool measures_side_costs = false;
  int explained_rows = 0;        ///< The most slower rows that are profiled.
  double injected_slowdown = 0;  ///< Real work that is added at head, as a share of a call.
};

struct Profiling {
  bool reads_counters = false;
};

/// All that an Executor is told. It names no command.
struct Task {
  RunFacts facts;  ///< What is known beforehand, with the seeds. The measurements start from these.
  fs::path repository;
  Sides<SourceTree> trees;
  std::vector<std::string> lent_files;  ///< Of the working tree, for any side that lacks them.
  std::optional<Rivals> rivals;         ///< Only in an audit.
  Matrix matrix;
  std::vector<Runner> runners;  ///< Each measures all the rows that it can. With none, this machine does.
  std::optional<SandboxRequest> sandbox;
  std::optional<AuditRequest> audit;
  bool looks_for_evasion = false;  ///< Whether a row that the change keeps from being compared gets a gap.
  std::optional<Timing> timing;
  std::optional<Profiling> profiling;  ///< Of head, for every row.

  [[nodiscard]] bool names_packages() const {
    return !trees.base.packages.empty() || !trees.head.packages.empty();
  }
};

}  // namespace kernel_gate
