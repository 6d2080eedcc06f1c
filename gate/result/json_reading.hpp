#pragma once

#include "gate/result/json_field.hpp"

// What this folder's readers share. All throw UsageError.
namespace kernel_gate::json_reading {

/// Refuses a document that would take too much stack or memory.
nlohmann::json parse(std::string_view text);

Configuration read_configuration(const JsonField& field);
Revision read_revision(const JsonField& field);
Machine read_machine(const JsonField& field);
/// From a row's `ops`, `kernels` and `profile`.
void read_explanation(const JsonField& field, RowFacts& row);
Record read_record(const JsonField& field);

[[noreturn]] void refuse_newer(std::string_view source, int version, int latest);

}  // namespace kernel_gate::json_reading
