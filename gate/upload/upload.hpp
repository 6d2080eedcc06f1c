#pragma once

#include <optional>
#include <string>

#include "gate/result/report.hpp"

namespace kernel_gate {

/// Throws UsageError unless it is an http or https URL without credentials.
void require_dashboard_url(const std::string& url);

/// Posts the result with the token in KERNEL_GATE_TOKEN. What goes wrong becomes a backend problem of the
/// report; so does a token without a URL, if `expects_url`.
void upload(Report& report, const std::optional<std::string>& url, bool expects_url);

}  // namespace kernel_gate
