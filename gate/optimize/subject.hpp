#pragma once

#include <memory>

#include "gate/optimize/rewrite.hpp"
#include "gate/plan/plan.hpp"
#include "gate/plan/project.hpp"
#include "gate/result/profile.hpp"
#include "gate/result/report.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/system/progress.hpp"

namespace kernel_gate::optimize {

struct SourceFile {
  std::string name;  ///< From the project's root.
  std::string text;  ///< Plain.
};

/// The reference does not pass `verify` against itself, so no candidate could.
struct UnfitReference : UsageError {
  UnfitReference(const std::string& message, std::string its_log)
      : UsageError(message), log(std::move(its_log)) {}

  std::string log;
};

enum class Care {
  screening,  ///< With the task's own shapes, and one short pair.
  usual,
  winners,  ///< With new seeds, and a larger budget.
};

/// A workload, the one file of it that is rewritten, and the only way to try a rewrite.
class Subject {
 public:
  /// `file` is canonical. Without one, it takes the file with markers, else with GPU kernels, else with the
  /// most time. The request must have an audit. All three throw UsageError.
  static Subject of_workload(const Request& request, const fs::path& workload, const fs::path& file,
                             Progress& progress);
  /// A KernelFoundry task, whose tests become a further check.
  static Subject of_task(const Request& request, const fs::path& folder, const fs::path& file);
  /// A workload that is on no disk. It runs nowhere but in the sandbox, so it has no profile.
  static Subject of_text(const Request& request, const std::string& name, const std::string& text);

  [[nodiscard]] Rewritable rewritable() const;
  /// With the workload's interpreter, whose syntax counts. Throws UsageError if there is none.
  [[nodiscard]] PythonParser& parser() const;
  /// Where the user has that file; empty for `of_text`.
  [[nodiscard]] fs::path location() const { return home_.empty() ? home_ : home_ / file_; }
  /// As it was typed, when this was made.
  [[nodiscard]] const std::string& original() const { return original_; }
  /// Whether the reference is something other than the file as it stands.
  [[nodiscard]] bool has_own_reference() const;
  /// Changes with the project's source files and configuration, but for the rewritten file.
  [[nodiscard]] std::string fingerprint() const;
  /// The workload and what it uses, but for the rewritten file and ignored ones.
  [[nodiscard]] std::vector<SourceFile> other_sources() const;

  /// Taken once. Null for `of_text`.
  const ProfileRun* profile(Progress& progress);

  /// The reference against itself. Throws UnfitReference.
  Report check_reference(Progress& progress) const;
  /// Verifications then judge the time of whole calls, unless the user has chosen the metrics.
  void prefer_host_time() { prefers_host_time_ = true; }
  /// Each rewrite is named as its report is to call it. Throws UsageError if the user's file has changed
  /// meanwhile.
  std::vector<Report> verify(const std::vector<SourceFile>& rewrites, Care care, Progress& progress) const;

 private:
  Subject() = default;

  [[nodiscard]] bool is_task() const { return !head_only_.empty(); }

  [[nodiscard]] Plan plan_with(Care care, Rivals rivals, const Sides<std::string>& names) const;
  void take_file(const fs::path& named, Progress* progress);
  std::string choose_file(Progress* progress);
  [[nodiscard]] std::vector<SourceFile> sources() const;

  std::unique_ptr<Scratch> scratch_ = std::make_unique<Scratch>();
  std::unique_ptr<Project> project_;
  fs::path home_;  ///< What the project's root is a copy of, if it is not that itself.
  bool prefers_host_time_ = false;
  std::string file_;
  std::string original_;
  std::map<std::string, fs::path> head_only_;
  std::optional<ProfileRun> profile_;
  mutable std::unique_ptr<PythonParser> parser_;
};

}  // namespace kernel_gate::optimize
