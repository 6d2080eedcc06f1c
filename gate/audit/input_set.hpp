#pragma once

#include <optional>
#include <vector>

#include "gate/audit/row_audit.hpp"
#include "gate/worker/fresh_calls.hpp"

namespace kernel_gate::audit {

struct Draw {
  Family family = Family::fresh;
  std::optional<std::size_t> only;  ///< The one varying input that gets it. The others get the timed family.
};

/// The reference's inputs for one cell, and new values for them. A module's weights are drawn once for a row,
/// and other arrays for each call.
class InputSet {
 public:
  /// Throws UsageError for a declaration that is wrong, or names no input.
  InputSet(Values originals, const InputFacts& facts, RowAudit& audit);

  [[nodiscard]] const Values& originals() const { return originals_; }
  /// Every array that can be written, as it is before the first call.
  [[nodiscard]] const Values& start() const { return start_; }
  [[nodiscard]] const std::vector<ValueSource>& varying() const { return varying_; }

  [[nodiscard]] std::vector<FreshCall> draw(const Draw& draw, std::int64_t calls) const;
  /// With each continuous element moved to a neighbouring number.
  [[nodiscard]] FreshCall nudged(const FreshCall& call) const;

  /// As its user knows it: "weight" for "inputs[1]".
  [[nodiscard]] std::string name_of(const std::string& path) const;
  [[nodiscard]] std::string describe(const Draw& draw) const;
  /// What varies, and what does not.
  [[nodiscard]] std::string describe() const;

 private:
  [[nodiscard]] std::map<std::string, Domain> read_declarations(const InputFacts& facts) const;

  RowAudit& audit_;
  Values originals_;
  std::vector<std::string> names_;
  Values start_;
  std::vector<ValueSource> varying_;
  std::vector<std::string> constants_;
  std::size_t weights_ = 0;
};

}  // namespace kernel_gate::audit
