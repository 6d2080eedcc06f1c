#pragma once

#include <string>
#include <vector>

// Follows the calling thread through the user's Python files. It is Python's own trace function, in C++
// because one in Python would cost ten times as much and drown the lines that it times.
namespace kernel_gate::timer {

/// Only files at or below these paths, which have their links resolved, leave marks.
void choose_traced_paths(const std::vector<std::string>& paths);

/// A frame of the code object `calling_code` is the call of a module, its `self`. Each is appended to the
/// Python list once, and marks have its index.
void trace_modules(void* calling_code, void* list);

/// Python calls the tracer while this lives. From 3.12 on, attaching is dear, so it outlasts single calls.
class LineTracer {
 public:
  LineTracer();
  LineTracer(const LineTracer&) = delete;
  LineTracer& operator=(const LineTracer&) = delete;
  ~LineTracer();
};

}  // namespace kernel_gate::timer
