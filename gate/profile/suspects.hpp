#pragma once

#include "gate/profile/difference.hpp"
#include "gate/profile/influences.hpp"
#include "gate/result/kernel.hpp"

namespace kernel_gate {

/// An edit that may have made an op change.
struct Suspect {
  std::size_t edit = 0;
  std::optional<std::size_t> statement;  ///< At head.
  bool is_certain = false;
  bool is_evident = false;  ///< So that no experiment could say more.
};

/// Traces ops' changes back to edits: see docs/profiling.md. All arguments must outlive it.
class Suspects {
 public:
  /// `are_all_known` says that nothing but the edits differs between the sides.
  Suspects(const Sides<Breakdown>& breakdowns, const std::vector<SitePair>& pairs,
           const std::vector<KernelChange>& kernels, Edits& edits, bool are_all_known);

  /// The likeliest first.
  std::vector<Suspect> find(const SitePair& pair);
  /// Whether it does the same work, with the same kernel.
  [[nodiscard]] bool is_only_slower(const SitePair& pair) const {
    return pair.does_same_work() && kernel_change_of(pair) == nullptr;
  }

 private:
  /// What an edit's statements did in the traced calls.
  struct Conduct {
    Sides<std::set<std::string>> calls;  ///< The ops and the functions.
    Sides<std::map<std::size_t, std::size_t>> statements_by_start;

    [[nodiscard]] bool has_changed() const { return calls.base != calls.head; }
  };
  enum class Strength;
  struct Lead;
  using Leads = std::map<std::size_t, Lead>;  ///< By edit.

  /// Null unless its longest kernel is another, or is compiled or launched otherwise.
  [[nodiscard]] const KernelChange* kernel_change_of(const SitePair& pair) const;
  void note_conduct(Side side, const Site& site);
  const Influences& influences_of(Side side, const SourceLine* line);
  /// The place's lines, but for those that are called from a statement which only this side ran.
  std::vector<const SourceLine*> lines_from_parting(Side side, const Place& place);
  Influences influences_at(Side side, const Place& place);
  Influences influences_on_kernel(const Site& site);
  [[nodiscard]] Leads edits_run_before(const SitePair& pair, const Site& site) const;
  void connect_through_lines(Leads& leads, const SitePair& pair, const Site& site);
  void connect_through_kernel(Leads& leads, const SitePair& pair, const Site& site);
  /// The strongest first.
  std::vector<Lead> leads_to(const SitePair& pair, const Site& site);
  /// Whether few ops did the same as at base between that time and the site.
  [[nodiscard]] bool follows_closely(std::size_t start, const Site& site) const;
  /// In a function that only head runs, a harmless edit looks like new work.
  bool is_in_function_of_base(const Lead& lead);
  /// The first op that got tensors which differ as the pair's do.
  const Site& first_to_differ(const SitePair& pair);

  const std::vector<SitePair>& pairs_;
  const std::vector<KernelChange>& kernels_;
  Edits& edits_;
  std::optional<std::size_t> sole_edit_;
  bool is_compiled_;
  std::map<std::size_t, Conduct> conduct_;
  std::map<const ComparedFile*, Coverage> coverage_;
  std::map<const SourceLine*, Influences> influences_;
  std::map<std::string, Influences> kernel_influences_;
  std::vector<std::size_t> starts_of_same_work_;
};

}  // namespace kernel_gate
