#pragma once

#include <map>

#include "gate/result/optimization.hpp"
#include "gate/system/files.hpp"

namespace kernel_gate::optimize {

/// Where the jobs of the repository around `directory` are kept, or of `directory` if there is none. It is
/// outside the working tree. Throws UsageError without a home folder.
fs::path state_folder(const fs::path& directory);

/// What resuming needs beyond the job's JSON. It never leaves this machine.
struct JobOrigin {
  fs::path directory;
  std::map<std::string, std::vector<std::string>> flags;
  fs::path file;           ///< The one that is rewritten; empty if a model wrote the reference.
  std::string conditions;  ///< A digest of the flags and the other sources that the winner was measured with.
  std::int64_t keep_days = 90;  ///< After its last change; 0 for ever.
};

/// One job's files. Each is replaced whole, and the JSON last, so a kill loses only the step under way.
class JobFolder {
 public:
  /// Makes nothing yet. Throws UsageError if `id` is no UUID, or is taken.
  static JobFolder for_new(const fs::path& directory, const std::string& id);
  /// New or stored: the same `purpose` always gives the same job.
  static JobFolder for_purpose(const fs::path& directory, const std::string& purpose);
  /// `id` may be the start of one, or "last". Throws UsageError unless exactly one job has it.
  static JobFolder find(const fs::path& directory, const std::string& id);
  /// The job of a process that had this folder to itself as XDG_STATE_HOME, once it has saved it.
  static std::optional<JobFolder> only_one_in(const fs::path& state_home);
  /// The newest first.
  static std::vector<JobFolder> list(const fs::path& directory);

  /// Removes the jobs that no process has, and that have not changed for `days`, and gives their number.
  /// Without `days`, it takes those whose origin has it.
  static std::size_t prune(const fs::path& directory, std::optional<std::int64_t> days);

  [[nodiscard]] const fs::path& path() const { return path_; }
  [[nodiscard]] std::string id() const { return path_.filename(); }
  [[nodiscard]] bool exists() const;

  /// For as long as this lives. Throws UsageError if another process works on the job.
  void claim();

  /// Without the sources. One that says `running`, and that nobody has claimed, is given as stopped.
  [[nodiscard]] Optimization read() const;
  [[nodiscard]] Optimization read_with_sources() const;
  /// 0 is the original.
  [[nodiscard]] std::string read_source(int candidate) const;
  [[nodiscard]] JobOrigin read_origin() const;
  [[nodiscard]] fs::path verification_of(int candidate) const;

  void save(Optimization& job) const;
  void save(const JobOrigin& origin) const;

 private:
  explicit JobFolder(fs::path path) : path_(std::move(path)) {}

  [[nodiscard]] fs::path source_of(int candidate) const;

  fs::path path_;
  Descriptor lock_;
};

}  // namespace kernel_gate::optimize
