#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "gate/config/config.hpp"
#include "gate/config/runtimes.hpp"

namespace kernel_gate {

inline constexpr std::size_t largest_matrix = 2000;

/// Finds one call of a timer again, in any run of its suite.
struct CallPlace {
  std::string test;  ///< pytest's id within the file; empty in a script.
  std::string title;
  int occurrence = 0;        ///< Among the calls with that test and title.
  std::size_t position = 0;  ///< Among all the calls of a listing.

  [[nodiscard]] bool names_same_call(const CallPlace& other) const {
    return test == other.test && title == other.title && occurrence == other.occurrence;
  }
};

/// What a suite's listing has shown of one row.
struct SuiteCall {
  Sides<std::optional<CallPlace>> places;
  std::string own_timer;            ///< Its bare name, if it is a library's.
  std::uint32_t seed = 0;           ///< For the suite's own code.
  bool needs_earlier_calls = true;  ///< Whether the rows before it must each be called once.
  bool holds_graph = false;         ///< Its inputs belong to a forward pass, and so cannot get other values.
  bool is_graphed = false;          ///< The suite leaves the host's time out.
};

/// How an audit has the inputs changed as they are made.
struct InputForm {
  std::map<std::string, std::vector<std::size_t>> shapes;  ///< Of the arrays that change, by their paths.
  std::string layout;  ///< Of those arrays: empty, "transposed" or "sliced".
  /// New values for whole numbers among the inputs, or among a KernelBench file's globals and arguments.
  std::map<std::size_t, std::size_t> sizes;
  std::optional<std::uint32_t> weights_seed;  ///< With one, weights vary as their modules are made.
  bool evaluates = false;                     ///< Modules are put into evaluation mode.

  bool operator==(const InputForm&) const = default;
};

/// One configuration, with everything needed to run and judge it.
struct Cell {
  Configuration configuration;
  std::string arguments;  ///< See Case.
  RowSettings settings;
  Harness harness = Harness::own;
  std::vector<Located> paths;
  Labels needs;
  bool needs_gpu = false;          ///< By its settings, and so on every machine; not by `device: auto`.
  std::string refusal;             ///< Why the row cannot exist; empty if it can.
  bool compares_runtimes = false;  ///< Results are then bare lists of arrays, which any runtime can give.
  std::string
      head_inputs_from;  ///< Empty, or base's version of the workload in head's copy, for its make_inputs.
  std::string workload_where;
  std::optional<Suite> suite;
  std::vector<std::string> timers;
  SuiteCall call;
  InputForm form;
};

/// The workloads named by flags, each with the file's settings for it; else those of the file.
std::vector<WorkloadEntry> select_workloads(const Config& file, const Config& flags);

/// With `file`, flags fill in only what the file leaves open.
enum class Precedence { flags, file };

/// The entry whose matrix has the row, where a file is listed more than once. Null if it is not listed.
/// `suite` is the command that the row came from, where that is known.
const WorkloadEntry* find_entry(const Config& config, const Configuration& row,
                                const std::optional<Suite>& suite = {});

/// A cell with the settings that a row has under these scopes, whether or not their matrix has the row.
Cell settle(const Configuration& row, const WorkloadEntry& workload, const Scope& file, const Scope& flags,
            Precedence precedence);

/// `has_gpu` is asked only if a workload's device is `auto`. Throws UsageError past `largest_matrix`.
std::vector<Cell> expand_matrix(const std::vector<WorkloadEntry>& workloads, const Scope& file,
                                const Scope& flags, const std::function<bool()>& has_gpu,
                                Precedence precedence = Precedence::flags);

/// Never empty. The first is the one to ask about a GPU.
std::vector<std::string> runtimes_in_use(const Config& config, const Config& flags);

}  // namespace kernel_gate
