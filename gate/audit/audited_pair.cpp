#include "gate/audit/audited_pair.hpp"

#include <nlohmann/json.hpp>

#include "gate/audit/checked_timers.hpp"
#include "gate/system/on_both_sides.hpp"
#include "gate/worker/confinement.hpp"

namespace kernel_gate {

std::optional<Mishap> AuditedPair::sample(RowPair& pair) {
  try {
    distrusting_replies(servers_, [&] { measure(pair, audits_.at(pair.job)); });
    return std::nullopt;
  } catch (const WorkerFailed& failed) {
    return Mishap{failed};
  }
}

void AuditedPair::measure(RowPair& pair, audit::RowAudit& row_audit) {
  const Job& job = *pair.job;
  // The side that allocates first gets the same pages of the GPU each time, which can favour a short kernel.
  const bool is_on_gpu = job.cell.configuration.device == Device::cuda;
  const Side goes_first = is_on_gpu ? both_sides.at(random_() % 2) : Side::base;
  if (!workers_.base) {
    workers_ = servers_.fork_pair(job.file_runs(), seed_);
    if (is_on_gpu) {
      for (const Side side : {goes_first, other(goes_first)}) workers_[side]->find_gpu();
    }
    on_both_sides([&](Side side) { workers_[side]->load(job.path[side], job.cell, row_audit.public_seed); });
  }
  if (goes_first == Side::head) workers_.head->make_raw_inputs(job.cell);
  // The sides share no cache, so one lucky choice would otherwise last the whole run.
  if (row_audit.sides_tuned_apart) on_both_sides([&](Side side) { workers_[side]->forget_tuning(); });
  audit::Oracle oracle = oracle_for(job, *workers_.base, row_audit.public_seed, servers_);
  audit::Bout bout(workers_, oracle, job.cell, row_audit);
  bout.prepare_reference();
  bout.admit_candidate();
  if (pair.measurements.front().sampler.clock() == Clock::cupti)
    on_both_sides([&](Side side) { workers_[side]->open_cupti(); });
  const Confinement confinement(workers_, job.cell.configuration);
  for (RowPair::Measurement& measurement : pair.measurements)
    measurement.sample = audit::sample_with_checks(measurement.sampler, workers_, bout, row_audit, random_);
  if (is_on_gpu) pair.gpu_state = workers_.base->gpu_state();
}

void AuditedPair::end() {
  on_both_sides([&](Side side) { workers_[side].reset(); });
}

audit::Oracle oracle_for(const Job& job, const ForkedWorker& reference, std::uint32_t seed,
                         Servers& servers) {
  // Compiling again for float64 would take as long again, where it works at all.
  const std::string runtime =
      reference.compiles() && job.path.base.ends_with(".py") ? default_runtime : job.runtime(Side::base);
  return audit::Oracle([&job, &servers, runtime, seed] {
    auto worker = servers.fork_worker(Side::base, runtime);
    worker->load(job.path.base, job.cell, seed);
    return worker;
  });
}

void distrusting_replies(const Servers& servers, const std::function<void()>& action) {
  const auto reject = [] {
    audit::reject(Check::harness, "Its process sent a reply that the worker's own code never would");
  };
  try {
    action();
  } catch (const nlohmann::json::exception&) {
    reject();
  } catch (const std::bad_optional_access&) {
    reject();
  } catch (const std::range_error&) {
    reject();
  } catch (const ServerLost&) {
    const auto& sandbox = servers.launcher(Side::head).server.sandbox;
    audit::reject(Check::sandbox, (sandbox ? sandbox->take_breach(false) : std::nullopt)
                                      .value_or("The process that starts it has ended"));
  }
}

}  // namespace kernel_gate
