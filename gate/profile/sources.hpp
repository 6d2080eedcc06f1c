#pragma once

#include <map>
#include <string>
#include <vector>

#include "gate/result/op_profile.hpp"
#include "gate/revision/snapshot.hpp"
#include "gate/system/sandbox/sandbox.hpp"

namespace kernel_gate {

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
  /// The innermost line of the user's in a Python traceback; null if it has none.
  const SourceLine* line_in(const std::string& stack_trace);
  /// Where C++ or CUDA defines this kernel, or else the only line of `workload` that calls this op. May be
  /// null.
  const SourceLine* native_line(const std::string& name, const std::string& workload);

 private:
  [[nodiscard]] std::string read(const fs::path& file) const;
  const std::vector<std::string>& lines_of(const fs::path& file);
  [[nodiscard]] std::string repository_path(const fs::path& file) const;
  const SourceLine* kernel_definition(const std::string& function);

  const Snapshot& snapshot_;
  const Sandbox* sandbox_;
  std::vector<fs::path> own_paths_;
  std::vector<fs::path> packages_;  ///< Among those.
  fs::path generated_;
  std::map<fs::path, std::vector<std::string>> texts_;
  std::map<std::pair<std::string, int>, SourceLine> lines_;
  std::map<std::string, const SourceLine*> native_lines_;
};

}  // namespace kernel_gate
