#pragma once

#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "gate/revision/distributions.hpp"
#include "gate/revision/interpreter.hpp"
#include "gate/revision/requirements.hpp"
#include "gate/system/environment.hpp"

namespace kernel_gate {

/// The message is one line, without a full stop.
struct InstallError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct PackageOrder {
  std::set<Requirement> requirements;
  std::set<Requirement> constraints;  ///< For packages that the requirements bring along.
  std::set<std::string> newest;       ///< Packages for which an installed release is not preferred.
  std::set<std::string> indexes;
};

/// Runs uv, with no token, and never changes the interpreter's own environment. All of it throws
/// InstallError.
class Installer {
 public:
  /// Works in `folder`. With `wheels_only`, no package's code is run, and only the user's indexes are asked.
  Installer(Interpreter interpreter, fs::path folder, const fs::path& cache, bool wheels_only,
            double limit_seconds);

  /// The exact packages that the interpreter lacks for the order, or has in other versions.
  std::set<Requirement> plan(const PackageOrder& order);
  void install(const std::set<Requirement>& planned, const std::set<std::string>& indexes,
               const fs::path& target);

  /// Those that the interpreter can install, from `first` to `last`, of which either may be the newer.
  std::vector<std::string> releases(const std::string& package, const std::string& first,
                                    const std::string& last);

 private:
  /// Returns what it printed, on both streams.
  [[nodiscard]] std::string run_uv(std::vector<std::string> arguments,
                                   const std::set<std::string>& indexes = {}) const;
  [[nodiscard]] std::optional<std::string> newest_release(const std::string& requirement) const;
  [[nodiscard]] fs::path find_uv(const fs::path& cache) const;

  Interpreter interpreter_;
  fs::path folder_;
  bool wheels_only_;
  double limit_seconds_;
  Environment environment_;
  fs::path uv_;
};

}  // namespace kernel_gate
