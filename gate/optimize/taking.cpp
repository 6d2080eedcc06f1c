#include "gate/optimize/taking.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/optimize/rewrite.hpp"
#include "gate/result/usage_error.hpp"
#include "reporters/job.hpp"

namespace kernel_gate::optimize {

std::string apply_winner(const Optimization& job, const fs::path& file) {
  const Candidate& winner = job.candidate(job.winner.value().candidate);
  const auto present = read_start(file, 2 * largest_file_bytes);
  if (present == winner.source) return fmt::format("{} has candidate {} already.", job.file, winner.number);
  if (present != job.original) {
    throw UsageError(
        fmt::format("{} has changed since the job started, so nothing was applied. Restore it, or merge the "
                    "diff that `kernel-gate jobs {} {}` shows.",
                    job.file, short_id(job.id), winner.number));
  }
  replace_users_file(file, winner.source);
  return fmt::format("Applied candidate {} to {}.", winner.number, job.file);
}

void require_fresh_folder(const fs::path& folder) {
  if (entry_exists(folder) && !(fs::is_directory(folder) && fs::is_empty(folder)))
    throw UsageError(fmt::format("{} exists, and would be overwritten. Pass another --name or --output.",
                                 folder.string()));
}

std::string write_kernel_folder(const Optimization& job, const fs::path& folder) {
  for (const char* name : {"reference.py", "kernel.py"}) {
    const auto present = read_start(folder / name, 2 * largest_file_bytes);
    if (present && present != job.original &&
        std::ranges::count(job.candidates, present, &Candidate::source) == 0)
      throw UsageError(fmt::format("{} was edited, so it is left alone. Resume with another --output.",
                                   (folder / name).string()));
  }
  write_output_file(folder / "reference.py", job.original);
  write_output_file(folder / "kernel.py",
                    job.winner ? job.candidate(job.winner->candidate).source : job.original);
  write_output_file(folder / "report.md", render_job_markdown(job));
  return fmt::format("Wrote reference.py, kernel.py and report.md to {}.{}", folder.string(),
                     job.winner ? "" : " Without a gain, the kernel is the reference.");
}

}  // namespace kernel_gate::optimize
