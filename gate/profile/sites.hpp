#pragma once

#include <set>
#include <span>

#include "gate/profile/op_work.hpp"
#include "gate/profile/sources.hpp"
#include "gate/result/profile.hpp"

namespace kernel_gate {

/// Calls of an op that count together, with all that rules and the roofline need. Figures are for one call of
/// the workload. The pointers last as long as the Attribution that it is from.
struct Site : ProfiledOp {
  struct Use {
    Work work;  ///< Of one call of the op.
    double calls = 0;
    double seconds = 0;
    const OpForm* form = nullptr;
  };

  std::vector<Use> uses;  ///< One for each form.
  std::set<std::string> facts;
  // Of merged sites, the costliest gives these four.
  Place place;
  const OpForm* form = nullptr;
  const OpForm* outer_form = nullptr;  ///< Of the outermost op that it is in, or is.
  std::size_t first_start = 0;         ///< In nanoseconds from the start of the call.
  double host_variance = 0;            ///< Of the estimate `host_seconds`.
};

/// An outermost op of a call.
struct Step {
  std::string name;
  std::vector<std::size_t> sites;  ///< One entry for each call of theirs in it.
};

struct KernelLaunch {
  std::size_t site = 0;
  std::string name;
};

struct Breakdown {
  Configuration configuration;
  double seconds = 0;  ///< Of a call that is not traced.
  std::size_t traced_calls = 0;
  std::vector<Site> sites;
  std::vector<Site> eager_sites;  ///< Of an eager call, if the others are compiled. Their times mean nothing.
  std::optional<DeviceSummary> device;
  std::vector<Step> steps;            ///< Of the last call.
  std::vector<KernelLaunch> kernels;  ///< The same.
};

using Sites = std::vector<const Site*>;

/// There must be one.
Site merge_sites(const Sites& sites, const std::string& row_dtype);

/// The same for `h.3.mlp` and `h.4.mlp`.
std::string layer_of(const Site& site);

/// Whether one has a tensor several times as large as the other's, as in prefill and decode.
bool differ_widely(const OpForm* one, const OpForm* another);

/// One site for each op and line.
Breakdown group_by_line(const Breakdown& breakdown);

/// The same, but modules stay apart unless they repeat a layer, and so do shapes that differ widely.
Breakdown group_by_layer(const Breakdown& breakdown);

}  // namespace kernel_gate
