#pragma once

#include "gate/profile/call_tree.hpp"
#include "gate/profile/sites.hpp"
#include "gate/profile/tracing_cost.hpp"

namespace kernel_gate {

/// Adds up one side's traced calls, from any number of processes.
class Attribution {
 public:
  Attribution(Configuration configuration, Sources& sources)
      : configuration_(std::move(configuration)), sources_(sources) {}

  void add(const Recording& recording);
  TracingCost& cost() { return cost_; }
  [[nodiscard]] const TracingCost& cost() const { return cost_; }

  /// One site for each op, place and form, without the cost of tracing.
  [[nodiscard]] Breakdown finish(const CostFactors& factors) const;

 private:
  struct Tally {
    Site site;
    Place ran_at;
    double tracing_seconds = 0;
    double pieces = 0;
    double squared_seconds = 0;
    std::map<std::string, DeviceWork> work;
  };

  void name_and_place(Piece& piece);
  /// With forms that outlast the recording.
  Site site_of(const Piece& piece);
  const OpForm* keep(const OpForm* form);
  void add_call(std::vector<Piece>& pieces, double own_share);
  std::size_t add_piece(const Piece& piece, double own_share);
  [[nodiscard]] Site finish_site(const Tally& tally, const CostFactors& factors) const;

  Configuration configuration_;
  Sources& sources_;
  std::set<OpForm> forms_;
  std::map<const OpForm*, const OpForm*> kept_forms_;  ///< For those of the latest recording.
  std::vector<Tally> tallies_;
  std::map<std::tuple<Place, Place, const OpForm*, const OpForm*, OpKind, std::string, std::string>,
           std::size_t>
      indices_;
  std::vector<Site> eager_sites_;
  DeviceSummary device_;
  std::vector<Step> steps_;
  std::vector<KernelLaunch> kernels_;
  double traced_calls_ = 0;
  TracingCost cost_;
};

}  // namespace kernel_gate
