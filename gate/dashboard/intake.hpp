#pragma once

#include "gate/store/records.hpp"

namespace kernel_gate::dashboard {

/// What the store keeps of an uploaded result, which is judged again. One that names no repository gets
/// `usual_repository`. The record refers to `document`. Throws UsageError with the cause.
store::NewRun take_in(std::string_view document, const std::string& usual_repository);

/// The same for a job of `optimize`, with its repository's name.
std::pair<std::string, store::StoredJob> take_in_job(std::string_view document);

}  // namespace kernel_gate::dashboard
