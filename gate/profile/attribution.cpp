#include "gate/profile/attribution.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "gate/profile/inferred_lines.hpp"

namespace kernel_gate {
namespace {

// Another process's turn falls on one line, so a call that had to wait much more than others is left out.
constexpr double least_share_of_best = 0.9;

}  // namespace

void Attribution::add(const Recording& recording) {
  kept_forms_.clear();
  std::vector<Piece> eager;
  double best_share = 0;
  for (const trace::Call& call : recording.calls) {
    if (call.kind == trace::CallKind::reference) eager = divide_call(call, recording, sources_);
    if (call.kind == trace::CallKind::with_ops) best_share = std::max(best_share, call.own_share);
  }
  eager_sites_.clear();
  for (const Piece& piece : eager) eager_sites_.push_back(site_of(piece));
  for (const trace::Call& call : recording.calls) {
    if (call.kind == trace::CallKind::reference || call.own_share < least_share_of_best * best_share)
      continue;
    std::vector<Piece> pieces = divide_call(call, recording, sources_);
    cost_.add(call, pieces);
    if (call.kind == trace::CallKind::lines_only) continue;
    if (!eager.empty()) infer_lines(pieces, eager);
    add_call(pieces, call.own_share);
  }
}

void Attribution::name_and_place(Piece& piece) {
  const std::string& workload = configuration_.workload;
  const bool is_native = workload.ends_with(".cpp") || workload.ends_with(".cu");
  if (piece.kind == OpKind::wait) piece.name = "waiting for the GPU";
  if (piece.kind == OpKind::outside_ops)
    piece.name = piece.place.source == nullptr && piece.place.module == nullptr ? "outside ops" : "Python";
  if (piece.kind != OpKind::op || piece.place.source != nullptr) return;
  if (is_native)
    piece.place.source = sources_.native_line(piece.within.empty() ? piece.name : piece.within, workload);
  if (piece.form != nullptr && !piece.form->node.empty() && piece.form->node != piece.name)
    piece.within = piece.form->node;
}

const OpForm* Attribution::keep(const OpForm* form) {
  const auto [entry, is_new] = kept_forms_.try_emplace(form, nullptr);
  if (is_new && form != nullptr) entry->second = &*forms_.insert(*form).first;
  return entry->second;
}

Site Attribution::site_of(const Piece& piece) {
  Site site{.place = piece.place,
            .form = keep(piece.form),
            .outer_form = keep(piece.outer_form),
            .first_start = piece.step};
  site.op = {.kind = piece.kind, .name = piece.name, .within = piece.within};
  if (piece.place.source != nullptr) site.op.source = *piece.place.source;
  if (piece.place.module != nullptr) site.op.module = *piece.place.module;
  return site;
}

void Attribution::add_call(std::vector<Piece>& pieces, double own_share) {
  ++traced_calls_;
  steps_.clear();
  kernels_.clear();
  std::optional<std::size_t> step;
  for (Piece& piece : pieces) {
    name_and_place(piece);
    const std::size_t site = add_piece(piece, own_share);
    if (piece.kind != OpKind::op) continue;
    if (std::exchange(step, piece.step) != piece.step)
      steps_.push_back({piece.within.empty() ? piece.name : piece.within});
    steps_.back().sites.push_back(site);
    for (const PieceOfWork& work : piece.work) {
      if (work.is_kernel) kernels_.push_back({site, work.name});
    }
  }
}

std::size_t Attribution::add_piece(const Piece& piece, double own_share) {
  const auto [entry, is_new] =
      indices_.try_emplace({piece.place, piece.ran_at, keep(piece.form), keep(piece.outer_form), piece.kind,
                            piece.name, piece.within},
                           tallies_.size());
  if (is_new) tallies_.push_back({site_of(piece), piece.ran_at});
  Tally& tally = tallies_[entry->second];
  tally.site.op.calls += piece.calls;
  tally.site.host_seconds += piece.seconds * own_share;
  tally.squared_seconds += piece.seconds * own_share * piece.seconds * own_share;
  ++tally.pieces;
  tally.site.synchronisations += piece.synchronisations;
  tally.tracing_seconds += piece.tracing_seconds;
  device_.synchronisations += piece.synchronisations;
  device_.synchronisation_seconds += piece.synchronisation_seconds;
  double device_seconds = 0;
  for (const PieceOfWork& work : piece.work) {
    DeviceWork& sum = tally.work[work.name];
    ++sum.calls;
    sum.seconds += work.seconds;
    device_seconds += work.seconds;
    ++(work.is_kernel ? device_.kernels : device_.copies);
    if (!work.is_kernel) device_.copy_seconds += work.seconds;
  }
  device_.busy_seconds += device_seconds;
  tally.site.op.seconds += device_seconds;
  return entry->second;
}

Site Attribution::finish_site(const Tally& tally, const CostFactors& factors) const {
  Site site = tally.site;
  site.host_variance =
      std::max(0.0, tally.squared_seconds - site.host_seconds * site.host_seconds / tally.pieces) /
      (traced_calls_ * traced_calls_);
  const auto [factor, variance] = cost_.at(tally.ran_at, factors);
  site.host_variance += variance * std::pow(tally.tracing_seconds / traced_calls_, 2);
  site.host_seconds = std::max(0.0, site.host_seconds - factor * tally.tracing_seconds);
  for (double* sum : {&site.op.calls, &site.op.seconds, &site.host_seconds, &site.synchronisations})
    *sum /= traced_calls_;
  if (configuration_.device != Device::cuda) site.op.seconds = site.host_seconds;
  for (const auto& [name, work] : tally.work)
    site.device_work.push_back({name, work.calls / traced_calls_, work.seconds / traced_calls_});
  if (site.form != nullptr) {
    site.uses = {{work_of(*site.form, configuration_.dtype), site.op.calls,
                  tally.work.empty() ? site.host_seconds : site.op.seconds, site.form}};
  }
  return site;
}

Breakdown Attribution::finish(const CostFactors& factors) const {
  Breakdown breakdown{.configuration = configuration_,
                      .seconds = cost_.untraced_seconds(),
                      .traced_calls = static_cast<std::size_t>(traced_calls_),
                      .eager_sites = eager_sites_,
                      .steps = steps_,
                      .kernels = kernels_};
  for (const Tally& tally : tallies_) breakdown.sites.push_back(finish_site(tally, factors));
  if (configuration_.device != Device::cuda) return breakdown;
  DeviceSummary& device = breakdown.device.emplace(device_);
  for (double* sum : {&device.busy_seconds, &device.kernels, &device.copies, &device.copy_seconds,
                      &device.synchronisations, &device.synchronisation_seconds})
    *sum /= traced_calls_;
  return breakdown;
}

}  // namespace kernel_gate
