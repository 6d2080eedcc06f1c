#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "gate/config/matrix.hpp"

namespace kernel_gate {

inline constexpr const char* default_accept_label = "accept-regression";

/// Those that decide what code a side runs. Head may need its own values to run at all.
std::vector<std::string_view> changed_setup_keys(const Config& base, const Config& head);

/// Base's configuration as a floor. Head's file and the flags may tighten it. Flags may also fill in what it
/// leaves to the defaults; head's file may not. It remembers what it overruled.
class BasePolicy {
 public:
  /// All three must outlive it.
  BasePolicy(const Config& base, const Config& head, const Config& flags);

  /// `base_path` is the workload's name at base; empty if base has no such file.
  void enforce(Cell& cell, const std::string& base_path);
  /// The same, for a saved row: its thresholds and reactions.
  void enforce(MeasuredRow& row, const std::string& base_path);
  std::optional<double> budget(std::size_t rows);
  int parallel();
  bool strict();

  /// Adds what was overruled, and what was let through though it bears on the verdict.
  void report_to(RunFacts& run) const;

 private:
  [[nodiscard]] Cell floor_for(const Configuration& row, const std::string& base_path, const Scope& flags,
                               const std::optional<Suite>& suite = {}) const;
  void hold_settings(RowSettings& asked, const RowSettings& floor, const std::string& workload);
  void hold_thresholds(Thresholds& asked, const Thresholds& floor, const std::string& workload);
  void note_looser_defaults(const Cell& cell, const std::string& base_path);
  void overrule(bool by_flags, std::string_view key, const std::string& asked, const std::string& kept,
                const std::string& workload);

  const Config& base_;
  const Config& head_;
  const Config& flags_;
  /// By sentence, the workloads that it is about.
  std::map<std::string, std::set<std::string>> overruled_;
  std::set<std::string> notes_;
};

}  // namespace kernel_gate
