#pragma once

#include <map>
#include <set>

#include "gate/worker/pause.hpp"
#include "gate/worker/worker_process.hpp"

// The requests for a scout, which is the first worker to run a file.
namespace kernel_gate {

struct OutlinedFunction {
  std::string name;
  bool is_method = false;
  int first = 0;  ///< With `last`, its lines.
  int last = 0;
  std::string body;  ///< A hash.
};

/// A Python file, without its comments and layout.
struct FileOutline {
  std::string rest;  ///< A hash of all but the functions' bodies.
  std::vector<OutlinedFunction> functions;
};

/// By file, the functions whose bodies changed, where nothing else in the file did.
using FunctionEdits = std::map<std::string, std::vector<OutlinedFunction>>;

/// Of files in the worker's snapshot. Those that are not valid Python are left out.
std::map<std::string, FileOutline> read_outlines(WorkerProcess& worker,
                                                 const std::vector<std::string>& files);

/// Before its `load`. Afterwards, it opens none of the edited files to import them.
void watch_change(WorkerProcess& scout, const FunctionEdits& edits, const std::set<std::string>& files);

/// After a row's first call: whether the row used, or could later use, any of the change that it watches.
bool find_reach(WorkerProcess& scout);

/// From all that it has run so far.
std::optional<Pause> find_pause(WorkerProcess& scout);

}  // namespace kernel_gate
