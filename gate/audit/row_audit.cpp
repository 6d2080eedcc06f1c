#include "gate/audit/row_audit.hpp"

#include <fmt/format.h>
#include <sodium.h>

#include "gate/worker/failure.hpp"

namespace kernel_gate::audit {

void reject(Check check, std::string evidence) {
  throw WorkerFailed(Side::head, {.cause = std::move(evidence), .check = check});
}

RowAudit::RowAudit(std::uint64_t secret, const std::string& key, Device device, AuditRequest asked)
    : request(std::move(asked)), key_(fmt::format("{} {} ", secret, key)) {
  for (std::size_t index = 0; index < Names<Check>::all.size(); ++index) checks_[static_cast<Check>(index)];
  if (device != Device::cuda) checks_.erase(Check::streams);
}

std::uint64_t RowAudit::seed_for(std::string_view purpose) const {
  const std::string text = key_ + std::string(purpose);
  std::array<std::uint64_t, 2> digest{};
  crypto_generichash(reinterpret_cast<unsigned char*>(digest.data()), sizeof digest,
                     reinterpret_cast<const unsigned char*>(text.data()), text.size(), nullptr, 0);
  return digest[0];
}

void RowAudit::note(Check check, CheckResult result, std::string evidence) {
  std::optional<AuditCheck>& entry = checks_[check];
  if (!entry || result >= entry->result) entry = {check, result, std::move(evidence)};
}

std::vector<AuditCheck> RowAudit::checks() const {
  std::vector<AuditCheck> all;
  for (const auto& [check, entry] : checks_) all.push_back(entry.value_or(AuditCheck{check}));
  return all;
}

}  // namespace kernel_gate::audit
