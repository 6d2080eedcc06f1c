#pragma once

#include "gate/dashboard/history.hpp"
#include "gate/result/json_writing.hpp"

// The objects of docs/openapi.json.
namespace kernel_gate::dashboard::api {

using json_writing::Json;

Json unless_empty(const std::string& text);

Json write_repository(const store::Repository& repository);
Json write_run(const store::Run& run, const std::string& repository);
Json write_job(const store::StoredJob& job, const std::string& repository);
Json write_measurement(const store::Measurement& measurement, const store::Series& series,
                       Historian& historian);
Json write_history(const History& history, const std::string& repository, Historian& historian,
                   bool with_links);
Json write_runner(const UsedRunner& used);
Json write_token(const store::Token& token);

}  // namespace kernel_gate::dashboard::api
