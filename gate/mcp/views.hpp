#pragma once

#include "gate/mcp/tool.hpp"
#include "gate/result/optimization.hpp"

// Stored documents, cut down to what a model needs to read. Fields keep their names.
namespace kernel_gate::mcp {

/// Those of `names` that it has, and that are not null or empty.
Json pick(const Json& object, std::initializer_list<const char*> names);

/// Where the server keeps the results of its tools: "runs" or "profiles".
fs::path kept_folder(const Settings& settings, const char* kind);
Json read_kept(const fs::path& file);

/// Judged.
Report read_run(std::string_view text);
Report read_kept_run(const fs::path& file);
Json view_run(const Report& report);
/// For a list.
Json view_run_briefly(const Report& report);

/// The rows of a profile or of a result, with their longest ops.
Json view_ops(const Json& document);
Json view_suggestions(const Json& document);

/// As a job, with all that it has found so far as its result.
Json view_stored_job(const Optimization& job);
Json view_optimization(const Optimization& job);
Json view_optimization_briefly(const Optimization& job);

/// A task of this server, or a stored optimisation, with its result if it is over. Throws UsageError if there
/// is neither.
Json view_job(const Session& session, const std::string& id);
/// Without its result.
Json view_task(const Task& task);

}  // namespace kernel_gate::mcp
