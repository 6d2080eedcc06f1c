#include "gate/profile/roofline.hpp"

#include "gate/profile/op_catalog.hpp"
#include "gate/worker/values.hpp"

namespace kernel_gate {
namespace {

// On the CPU an op's launch and its work come one after the other; on a GPU they overlap.
constexpr double launches_in_a_bound_cpu_op = 3;

}  // namespace

std::optional<Roof> roof_of(const Site& site, const Peaks& peaks, bool is_on_gpu) {
  const Op& op = site.op;
  if (op.kind != OpKind::op || (is_on_gpu && site.device_work.empty())) return std::nullopt;
  Roof roof;
  double in_arithmetic = 0;
  for (const Site::Use& use : site.uses) {
    const double arithmetic = use.calls * arithmetic_seconds(use.work, peaks);
    const double traffic = use.calls * traffic_seconds(use.work, peaks);
    roof.operations += use.calls * use.work.operations;
    roof.bytes += use.calls * use.work.bytes;
    roof.limit_seconds += std::max(arithmetic, traffic);
    if (arithmetic > traffic) in_arithmetic += arithmetic;
  }
  const double launching = op.calls * peaks.launch_seconds;
  if (is_on_gpu
          ? op.seconds < launching
          : op.seconds < launches_in_a_bound_cpu_op * launching && 2 * roof.limit_seconds < op.seconds) {
    roof.bound = Bound::launch;
    return roof;
  }
  roof.bound = 2 * in_arithmetic > roof.limit_seconds ? Bound::compute : Bound::memory;
  return roof.bytes > 0 ? std::optional(roof) : std::nullopt;
}

std::set<std::string> arithmetic_dtypes(const Breakdown& breakdown) {
  std::set<std::string> dtypes{breakdown.configuration.dtype};
  for (const Site& site : breakdown.sites) {
    const OpClass kind = class_of(site.op.name);
    if (kind != OpClass::product && kind != OpClass::convolution && kind != OpClass::attention) continue;
    for (const Site::Use& use : site.uses) {
      if (const auto storage = from_name<Storage>(use.work.dtype); storage && is_floating(*storage))
        dtypes.insert(use.work.dtype);
    }
  }
  return dtypes;
}

double arithmetic_seconds(const Work& work, const Peaks& peaks) {
  const auto peak = peaks.operations_a_second.find(work.dtype);
  return peak == peaks.operations_a_second.end() ? 0 : work.operations / peak->second;
}

double traffic_seconds(const Work& work, const Peaks& peaks) {
  // The sizes that were measured lie a factor of four or more apart, and a limit should err on the fast side.
  double fastest = peaks.bandwidths.empty() ? 0 : peaks.bandwidths.back().bytes_a_second;
  for (const auto& [bytes, bytes_a_second] : peaks.bandwidths) {
    if (4 * bytes > work.bytes) fastest = std::max(fastest, bytes_a_second);
  }
  return fastest > 0 ? work.bytes / fastest : 0;
}

void place_under_roofline(Breakdown& breakdown, const Peaks& peaks) {
  for (Site& site : breakdown.sites) site.op.roof = roof_of(site, peaks, breakdown.device.has_value());
}

}  // namespace kernel_gate
