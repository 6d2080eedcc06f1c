#pragma once

#include <functional>
#include <list>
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
  /// Every array that can be written, as it is before the first call. Large weights that vary
  /// as they are made are left out.
  [[nodiscard]] const Values& start() const { return start_; }
  [[nodiscard]] const std::vector<ValueSource>& varying() const { return varying_; }

  /// Abridged ones whose structure their samples would lose. The set is of no use until they are read whole.
  [[nodiscard]] const std::set<std::string>& needed_whole() const { return needed_whole_; }
  [[nodiscard]] bool has_abridged() const;

  [[nodiscard]] FreshCall draw(const Draw& draw) const;
  /// For timed calls, the inputs that a worker can vary by itself, which is far quicker than drawing them.
  [[nodiscard]] Values draw_patterns() const;
  /// With the other inputs.
  [[nodiscard]] Burst draw_burst(std::int64_t calls, std::uint32_t first_turn) const;
  [[nodiscard]] FreshCall last_call_of(const Burst& burst, const Values& patterns) const;
  /// With each continuous element moved to a neighbouring number.
  [[nodiscard]] FreshCall nudged(const FreshCall& call, bool is_as_tf32) const;

  /// As its user knows it: "weight" for "inputs[1]".
  [[nodiscard]] std::string name_of(const std::string& path) const;
  [[nodiscard]] std::string describe(const Draw& draw) const;
  /// What varies, and what does not.
  [[nodiscard]] std::string describe() const;

 private:
  [[nodiscard]] std::map<std::string, Domain> read_declarations(const InputFacts& facts) const;
  /// For each call, of the varying inputs that it gives a family for.
  [[nodiscard]] std::vector<Values> draw_values(
      std::size_t calls, const std::function<std::optional<Family>(std::size_t input)>& family_of) const;
  [[nodiscard]] bool is_patterned(const ValueSource& source) const;
  void add_weight(const ValueSource& source, std::vector<Value>& start, std::list<std::string>& buffers);

  RowAudit& audit_;
  Values originals_;
  std::vector<std::string> names_;
  Values start_;
  std::vector<ValueSource> varying_;
  std::vector<std::string> constants_;
  std::set<std::string> needed_whole_;
  std::size_t weights_ = 0;
};

}  // namespace kernel_gate::audit
