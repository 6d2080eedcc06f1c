#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "gate/config/config.hpp"
#include "gate/system/sandbox/sandbox.hpp"

namespace kernel_gate {

struct SandboxRequest {
  SandboxLimits asked;             ///< A limit of 0 is left to the machine that runs it.
  std::vector<fs::path> readable;  ///< Absolute. The sandbox shows them too.

  [[nodiscard]] SandboxLimits limits() const { return with_defaults(asked); }
};

/// Head is not trusted.
struct AuditRequest {
  bool scans = true;
  std::optional<std::uint64_t> seed;
  std::map<std::string, std::string> domains;  ///< By the inputs' names.
  std::vector<std::string> fixed;              ///< As a file's FIXED.
  bool evaluates = false;                      ///< Modules are put into evaluation mode.
  /// It leaves out the other sizes and strides, and times the processes of its checks.
  bool only_screens = false;
  /// Whether a reference is also timed under torch.compile. By default, on a GPU if the candidate is faster.
  std::optional<bool> times_compiled;
};

/// What the user asked for, as it was typed.
struct Request {
  fs::path directory;  ///< Anywhere in the repository.
  /// Overrides the configuration file. Its workloads are relative to `directory`, or else to the root.
  Config flags;
  std::optional<fs::path> config_file;
  Sides<std::vector<std::string>>
      packages;        ///< Requirements. With any, base is the working tree unless a commit is named.
  std::string filter;  ///< Keeps the rows whose key contains it.
  std::optional<std::uint32_t> seed;
  bool enforce_base = false;  ///< Makes base's configuration binding: see BasePolicy.
  std::optional<SandboxRequest> sandbox;
  std::optional<AuditRequest> audit;
  std::optional<Shard> shard;
  int gpu_shards = 0;  ///< How many of the last shards take the rows that need a GPU, and no others.
  std::vector<std::string> runners;  ///< The values of `--on`. With none, it runs here.
  std::optional<int> nodes;
};

}  // namespace kernel_gate
