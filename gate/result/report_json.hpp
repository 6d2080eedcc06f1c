#pragma once

#include <string>
#include <string_view>

#include "gate/result/report.hpp"

namespace kernel_gate {

/// The format of docs/result.schema.json. Bytes that are not UTF-8 become U+FFFD.
std::string write_report_json(const Report& report);

/// Reads the evidence and the settings; the caller judges them again, so a stored verdict is never trusted.
/// Throws UsageError, naming `source` and the field, if the text is not a whole result.
Report read_report_json(std::string_view text, std::string_view source);

}  // namespace kernel_gate
