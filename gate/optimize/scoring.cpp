#include "gate/optimize/scoring.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/judge/judge.hpp"
#include "gate/optimize/gain.hpp"
#include "gate/optimize/problem_set.hpp"
#include "gate/remote/any_executor.hpp"
#include "gate/result/report_json.hpp"
#include "gate/result/units.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/revision/named_sources.hpp"
#include "gate/system/hash.hpp"
#include "gate/system/interrupt.hpp"
#include "gate/system/scratch.hpp"
#include "gate/system/text.hpp"
#include "gate/workflows/verify.hpp"
#include "reporters/job.hpp"

namespace kernel_gate::optimize {

std::vector<std::string> list_programs(const fs::path& folder) {
  constexpr std::size_t most_files = 10'000;
  std::vector<std::string> files = list_files(folder);
  std::erase_if(files, [](const fs::path& file) {
    return !is_source_file(file) || mentions(file.extension().string(), "h") || file.stem() == "__init__" ||
           mentions("/" + file.string(), "/.");
  });
  if (files.size() > most_files)
    throw UsageError(fmt::format("{} has more than {} source files. Name a folder within it.",
                                 folder.string(), most_files));
  std::set<std::string> helpers;
  for (const fs::path file : files) {
    for (const std::string& name : sources_beside(folder / file)) {
      if (name != file.filename()) helpers.insert(file.parent_path() / name);
    }
  }
  std::erase_if(files, [&](const std::string& file) { return helpers.contains(file); });
  return files;
}

std::string hash_sources(const fs::path& file) {
  const std::set<std::string> names = sources_beside(file);
  return hash_text(fs::absolute(file).string() +
                   hash_files(file.parent_path(), {names.begin(), names.end()}));
}

ScoredSample score_job(const Optimization& job) {
  if (job.winner) {
    return {.file = job.candidate(job.winner->candidate).idea,
            .decision = Decision::accepted,
            .speedup = job.winner->speedup,
            .over_compiled = job.winner->verification.speedup_over_compiled(),
            .is_credibly_faster = true};
  }
  const bool has_correct = std::ranges::any_of(job.candidates, &Candidate::is_correct);
  return {.file = "no gain",
          .decision = has_correct ? Decision::accepted : Decision::rejected,
          .reason = fmt::format("`kernel-gate jobs {}` shows what was tried.", short_id(job.id))};
}

namespace {

class Scoring {
 public:
  Scoring(const Request& request, const std::string& flags, Executor& executor, Progress& progress)
      : request_(request),
        executor_(executor),
        progress_(progress),
        kept_(cache_directory().value_or(scratch_.path()) / "scores" /
              hash_text(request.directory.string() + flags)) {}

  Score run(const ProblemSet& set, const Sides<fs::path>& folders) {
    std::size_t total = 0;
    for (const Problem& problem : set.problems) total += problem.samples.size();
    std::size_t done = 0;
    for (const Problem& problem : set.problems) {
      ScoredProblem& scored = score_.problems.emplace_back(ScoredProblem{problem.file});
      for (const std::string& file : problem.samples) {
        ScoredSample& sample =
            scored.samples.emplace_back(grade({folders.base / problem.file, folders.head / file}));
        sample.file = file;
        progress_.announce(fmt::format("{} of {}: {} is {}", ++done, total, file,
                                       sample.decision ? name_of(*sample.decision) : "unchecked"));
      }
    }
    // Then it is the set-up that is wrong.
    if (refusals_.size() == total) throw UsageError(refusals_.front());
    remove_tree(kept_);
    return std::move(score_);
  }

 private:
  ScoredSample grade(const Sides<std::string>& files) {
    try {
      const Report report = verify_once(files);
      if (report.machine.cores > 0) score_.machine = report.machine;
      const Assessment assessment = assess(report, std::nullopt);
      return {.decision = report.decision,
              .check = report.decision == Decision::rejected ? assessment.check : "",
              .reason = assessment.reason,
              .speedup = assessment.speedup,
              .over_compiled = assessment.speedup ? report.speedup_over_compiled() : std::nullopt,
              .is_credibly_faster = assessment.fate == Fate::kept};
    } catch (const UsageError& error) {
      return {.reason = refusals_.emplace_back(error.what())};
    }
  }

  Report verify_once(const Sides<std::string>& files) {
    const fs::path kept = kept_ / (hash_sources(files.base) + hash_sources(files.head));
    if (const auto text = read_start(kept, SIZE_MAX)) return judge(read_report_json(*text, kept.string()));
    Report report = verify(request_, files, executor_, progress_);
    require_runners_reached(report.record().measurements);
    fs::create_directories(kept_);
    write_output_file(kept, write_report_json(report));
    return report;
  }

  const Request& request_;
  Executor& executor_;
  Progress& progress_;
  Scratch scratch_;
  fs::path kept_;  ///< The results so far, by the hashes of their two files.
  Score score_;
  std::vector<std::string> refusals_;
};

}  // namespace

Score score_samples(const Request& request, const Sides<std::string>& folders, const std::string& flags,
                    Executor& executor, Progress& progress) {
  if (!fs::is_directory(folders.base) || !fs::is_directory(folders.head))
    throw UsageError("--reference and --candidate must be two files, or two folders. Check both paths.");
  const ProblemSet set = match_samples(list_programs(folders.base), list_programs(folders.head),
                                       fs::canonical(folders.base).filename());
  const auto unsolved =
      std::ranges::count(set.problems, true, [](const Problem& problem) { return problem.samples.empty(); });
  if (std::cmp_equal(unsolved, set.problems.size()))
    throw UsageError(
        fmt::format("--candidate: no file in {} is a sample for a problem in {}. Give a sample its problem's "
                    "name, or one such as level_1_problem_19_sample_0_kernel.py.",
                    folders.head, folders.base));
  try {
    Score score = Scoring(request, flags, executor, progress).run(set, {folders.base, folders.head});
    if (unsolved > 0)
      score.warnings.push_back(fmt::format("No sample was found for {}. Each counts as a failure.",
                                           format_count(static_cast<std::size_t>(unsolved), "problem")));
    if (!set.strays.empty())
      score.warnings.push_back(fmt::format("Left out for fitting no single problem: {}, such as `{}`.",
                                           format_count(set.strays.size(), "file"), set.strays.front()));
    return score;
  } catch (const Interrupted& interrupted) {
    progress.announce("To go on from here, run the same command again.");
    throw Interrupted{interrupted.signal};
  }
}

}  // namespace kernel_gate::optimize
