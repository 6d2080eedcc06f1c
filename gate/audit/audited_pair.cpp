#include "gate/audit/audited_pair.hpp"

#include <nlohmann/json.hpp>

#include "gate/measure/forked_pairs.hpp"
#include "gate/system/on_both_sides.hpp"
#include "gate/worker/confinement.hpp"

namespace kernel_gate {

AuditedPair::Stage::Stage(const Job& its_job, const Workers& workers, Servers& servers,
                          audit::RowAudit& row_audit)
    : job(its_job),
      oracle(oracle_for(job, *workers.base, row_audit.public_seed, servers)),
      bout(workers, oracle, job.cell, row_audit) {
  bout.prepare_reference();
  bout.admit_candidate();
  calls.emplace(bout, row_audit);
}

std::optional<Mishap> AuditedPair::attempt(const std::function<void()>& action) {
  try {
    distrusting_replies(servers_, action);
    return std::nullopt;
  } catch (const WorkerFailed& failed) {
    // A kernel that is wrong now and then gets no second chance.
    return Mishap{.failed = failed,
                  .is_final = !failed.failure.out_of_memory && failed.failure.check != Check::sandbox};
  }
}

void AuditedPair::start_ahead(const RowPair& pair) {
  early_mishap_ = attempt([&] { start_row(pair); });
}

std::optional<Mishap> AuditedPair::sample(RowPair& pair) {
  if (stage_ && &stage_->job != pair.job) end();
  if (early_mishap_) return early_mishap_;
  return attempt([&] { measure(pair); });
}

void AuditedPair::start_row(const RowPair& pair) {
  const Job& job = *pair.job;
  audit::RowAudit& row_audit = audits_.at(&job);
  // The side that allocates first gets the same pages of the GPU each time, which can favour a short kernel.
  const Side goes_first = job.is_on_gpu() ? both_sides.at(random_() % 2) : Side::base;
  if (!workers_.base) {
    workers_ = servers_.fork_pair(job.file_runs(), seed_);
    on_both_sides([&](Side side) {
      if (job.is_on_gpu()) workers_[side]->find_gpu();
      workers_[side]->load(job.path[side], job.cell, row_audit.public_seed);
    });
  }
  if (goes_first == Side::head) workers_.head->make_raw_inputs(job.cell);
  // The sides share no cache, so one lucky choice would otherwise last the whole run.
  if (row_audit.sides_tuned_apart) on_both_sides([&](Side side) { workers_[side]->forget_tuning(); });
  if (!row_audit.tf32.empty()) switch_tf32(*workers_.base, row_audit.tf32);
  stage_ = std::make_unique<Stage>(job, workers_, servers_, row_audit);
  if (pair.measurements.front().sampler.clock() == Clock::cupti)
    on_both_sides([&](Side side) { workers_[side]->open_cupti(); });
}

void AuditedPair::measure(RowPair& pair) {
  const Job& job = *pair.job;
  if (!stage_) start_row(pair);
  const bool only_screens = audits_.at(&job).request.only_screens;
  if (only_screens) pair.measurements.erase(pair.measurements.begin() + 1, pair.measurements.end());
  time_calls(pair);
  if (!only_screens) stage_->calls->try_hard_call();
  if (job.is_on_gpu() && pair.is_first)
    pair.pairs_at_once = count_pairs_that_fit({workers_.base->footprint(), workers_.head->footprint()});
  stage_.reset();
}

void AuditedPair::time_calls(RowPair& pair) {
  const Job& job = *pair.job;
  const Confinement confinement(workers_, job.cell.configuration);
  for (RowPair::Measurement& measurement : pair.measurements) {
    const RowPair::Measurement& leading = pair.measurements.front();
    if (pair.is_first && &measurement != &leading) measurement.sampler.rely_on(leading.sampler);
    measurement.sample = stage_->calls->sample(measurement.metric, measurement.sampler, random_);
  }
  if (job.is_on_gpu()) pair.gpu_state = workers_.base->gpu_state();
}

void AuditedPair::end() {
  stage_.reset();
  early_mishap_.reset();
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
