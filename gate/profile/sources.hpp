#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "gate/result/op_profile.hpp"
#include "gate/revision/snapshot.hpp"
#include "gate/system/sandbox/sandbox.hpp"

namespace kernel_gate {

/// A frame of the user's that waits for a call to return.
struct CallingLine {
  const SourceLine* line = nullptr;
  const CallingLine* caller = nullptr;

  auto operator<=>(const CallingLine&) const = default;
};

/// Where something ran. Each part may be null, and equal parts have equal addresses.
struct Place {
  const SourceLine* source = nullptr;  ///< The innermost line of the user's.
  const CallingLine* caller = nullptr;
  const std::string* module = nullptr;  ///< The innermost of a model's, by its path.

  /// The line and its callers, from the inside out.
  [[nodiscard]] std::vector<const SourceLine*> lines() const;
  auto operator<=>(const Place&) const = default;
};

/// One side's code, as the user knows it. The lines that it gives last as long as it does, and equal lines
/// have equal addresses.
class Sources {
 public:
  /// `import_roots` may hold a built copy of the snapshot's packages. Inductor writes its code below
  /// `generated`, which with a `sandbox` is a folder in its writable one.
  Sources(const Snapshot& snapshot, const std::vector<fs::path>& import_roots, const fs::path& generated,
          const Sandbox* sandbox = nullptr);

  /// Other people's modules and packages, whose lines are then shown too.
  void add_packages(const std::vector<fs::path>& entries);

  /// Where Python's lines are worth tracing.
  [[nodiscard]] std::vector<std::string> traced_paths() const;
  [[nodiscard]] bool is_generated(const fs::path& file) const { return is_within(file, generated_); }

  const SourceLine* line(const fs::path& file, int number);
  const CallingLine* as_caller(const Place& place);
  const std::string* module(const std::string& path) { return &*modules_.insert(path).first; }

  /// These three name files as a SourceLine does.
  [[nodiscard]] std::set<std::string> files_seen() const;
  [[nodiscard]] std::string text_of(const std::string& file) const { return read(locate(file)); }
  const SourceLine* line_of(const std::string& file, int number) { return line(locate(file), number); }

  /// The innermost line of the user's in a Python traceback; null if it has none.
  const SourceLine* line_in(const std::string& stack_trace);
  /// Where C++ or CUDA defines this kernel, or else the only line of `workload` that calls this op. May be
  /// null.
  const SourceLine* native_line(const std::string& name, const std::string& workload);

 private:
  [[nodiscard]] std::string read(const fs::path& file) const;
  const std::vector<std::string>& lines_of(const fs::path& file);
  [[nodiscard]] std::string repository_path(const fs::path& file) const;
  [[nodiscard]] fs::path locate(const std::string& file) const;
  const SourceLine* kernel_definition(const std::string& function);

  const Snapshot& snapshot_;
  const Sandbox* sandbox_;
  std::vector<fs::path> own_paths_;
  std::vector<fs::path> packages_;  ///< Among those.
  fs::path generated_;
  std::map<fs::path, std::vector<std::string>> texts_;
  std::map<std::pair<std::string, int>, SourceLine> lines_;
  std::map<std::string, const SourceLine*> native_lines_;
  std::set<CallingLine> callers_;
  std::set<std::string> modules_;
};

}  // namespace kernel_gate
