#pragma once

#include <functional>

#include "gate/audit/checked_timers.hpp"
#include "gate/measure/pair_source.hpp"
#include "gate/worker/servers.hpp"

namespace kernel_gate {

using RowAudits = std::map<const Job*, audit::RowAudit>;

/// Times calls on values that are new to the candidate, and checks what it returns and how long it claims.
class AuditedPair final : public ProcessPair {
 public:
  /// `loaded`, if it has any, are used in the place of new workers.
  AuditedPair(RowAudits& audits, Servers& servers, std::uint32_t seed, Workers loaded)
      : audits_(audits), servers_(servers), seed_(seed), random_(seed), workers_(std::move(loaded)) {}

  void start_ahead(const RowPair& pair) override;
  std::optional<Mishap> sample(RowPair& pair) override;
  void end() override;

 private:
  /// One row's inputs on both sides.
  struct Stage {
    Stage(const Job& its_job, const Workers& workers, Servers& servers, audit::RowAudit& row_audit);

    const Job& job;
    audit::Oracle oracle;
    audit::Bout bout;
    std::optional<audit::TimedCalls> calls;
  };

  void start_row(const RowPair& pair);
  void measure(RowPair& pair);
  void time_calls(RowPair& pair);
  std::optional<Mishap> attempt(const std::function<void()>& action);

  RowAudits& audits_;
  Servers& servers_;
  std::uint32_t seed_;
  Random random_;
  Workers workers_;
  std::unique_ptr<Stage> stage_;
  std::optional<Mishap> early_mishap_;
};

/// `reference` has loaded the job's workload, with this seed.
audit::Oracle oracle_for(const Job& job, const ForkedWorker& reference, std::uint32_t seed, Servers& servers);

/// Runs `action`, in which a reply that makes no sense becomes a WorkerFailed of head's.
void distrusting_replies(const Servers& servers, const std::function<void()>& action);

}  // namespace kernel_gate
