#include "gate/audit/compiled_reference.hpp"

#include "gate/measure/pair_sampler.hpp"
#include "gate/system/on_both_sides.hpp"
#include "gate/worker/confinement.hpp"
#include "gate/worker/fresh_calls.hpp"

namespace kernel_gate::audit {

double time_compiled_reference(const Job& job, const RowAudit& audit, Servers& servers) {
  constexpr double affordable_seconds = 4;
  const Clock clock = job.row.metrics.front().clock;
  const Sides<std::string> runtimes{default_runtime, "torch_compile"};
  Workers workers;
  on_both_sides([&](Side side) {
    ForkedWorker& worker = *(workers[side] = servers.fork_worker(Side::base, runtimes[side]));
    worker.load(job.path.base, job.cell, audit.public_seed);
    switch_tf32(worker, audit.tf32);
    worker.make_inputs(job.cell);
    worker.prepare_timing({.reset = {audit.written.begin(), audit.written.end()},
                           .call_by_call = !audit.written.empty() || worker.has_before_call()});
    if (clock == Clock::cupti) worker.open_cupti();
  });
  const Confinement confinement(workers, job.cell.configuration);
  Random random(audit.public_seed);
  const Sample sample = PairSampler(clock, affordable_seconds, {.seconds = 0})
                            .sample({workers.base.get(), workers.head.get()}, random);
  if (sample.mean.base <= 0 || sample.mean.head <= 0) workers.head->fail({"It ran nothing on the GPU"});
  return sample.mean.base / sample.mean.head;
}

}  // namespace kernel_gate::audit
