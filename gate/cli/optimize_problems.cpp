#include "gate/cli/optimize_problems.hpp"

#include <fmt/format.h>

#include "gate/cli/job_output.hpp"
#include "gate/cli/optimize_flags.hpp"
#include "gate/optimize/optimizer.hpp"
#include "gate/optimize/problem_set.hpp"
#include "gate/optimize/scoring.hpp"
#include "gate/plan/config_files.hpp"
#include "gate/system/interrupt.hpp"
#include "gate/system/json.hpp"
#include "gate/system/text.hpp"
#include "reporters/job.hpp"
#include "reporters/plain_text.hpp"
#include "reporters/score.hpp"

namespace kernel_gate {
namespace {

using namespace optimize;

ProblemSet find_problems(const Arguments& arguments, const fs::path& folder) {
  std::vector<std::string> problems = list_programs(folder);
  std::erase_if(problems, [&](const std::string& file) {
    const std::string text = read_start(folder / file, largest_file_bytes).value_or("");
    const auto holds_it = [&](const char* flag) {
      const auto other = arguments.one(flag);
      return other && is_within(fs::weakly_canonical(folder / file), fs::weakly_canonical(*other));
    };
    return holds_it("--output") || holds_it("--try") ||
           (!mentions(text, "get_inputs") && !mentions(text, "make_inputs"));
  });
  if (problems.empty())
    throw UsageError(fmt::format(
        "{} is no KernelFoundry task, and has no workload or KernelBench problem. Check the path.",
        folder.string()));
  const std::vector<std::string> tried = arguments.all("--try");
  if (tried.size() > 1 || (!tried.empty() && !fs::is_directory(tried.front())))
    throw UsageError("--try: for a folder of problems, name one folder of samples.");
  return match_samples(problems, tried.empty() ? tried : list_programs(tried.front()),
                       fs::canonical(folder).filename());
}

/// All that may configure it.
std::string text_of_settings(const Order& order) {
  std::vector<fs::path> files{order.request.config_file.value_or("")};
  if (const std::optional<Git> repository = repository_of(order.workload)) {
    for (const auto& name : config_file_names) files.push_back(repository->root() / name);
  }
  std::string text;
  for (const fs::path& file : files) text += read_start(file, largest_file_bytes).value_or("");
  return text;
}

class ProblemJobs {
 public:
  ProblemJobs(const Arguments& arguments, fs::path folder)
      : arguments_(arguments), folder_(std::move(folder)) {}

  Score run() {
    const ProblemSet set = find_problems(arguments_, folder_);
    std::vector<std::string> refusals;
    for (const Problem& problem : set.problems) {
      ScoredProblem& scored = score_.problems.emplace_back(ScoredProblem{problem.file});
      print(stderr, printable_line(fmt::format("{} of {}: {}", score_.problems.size(), set.problems.size(),
                                               problem.file)) +
                        '\n');
      try {
        scored.samples.push_back(score_job(finish_job(problem)));
      } catch (const UsageError& error) {
        scored.samples.push_back({.file = "no job", .reason = refusals.emplace_back(error.what())});
      }
    }
    // Then it is the set-up that is wrong.
    if (refusals.size() == set.problems.size()) throw UsageError(refusals.front());
    return std::move(score_);
  }

 private:
  [[nodiscard]] JobOrigin origin_for(const Problem& problem) const {
    JobOrigin origin{fs::current_path()};
    for (const Option& option : order_options()) {
      if (arguments_.one(option.name) && option.name != "--output")
        origin.flags[option.name] = arguments_.all(option.name);
    }
    origin.flags["WORKLOAD"] = {folder_ / problem.file};
    if (const auto samples = arguments_.one("--try")) {
      if (problem.samples.empty()) throw UsageError("--try has no sample for it.");
      origin.flags["--try"].clear();
      for (const std::string& sample : problem.samples)
        origin.flags["--try"].push_back(fs::path(*samples) / sample);
    }
    return origin;
  }

  Optimization finish_job(const Problem& problem) {
    JobOrigin origin = origin_for(problem);
    const Order order = read_order({origin.flags});
    origin.flags["--proposer"] = {std::string(name_of(order.proposer))};
    std::string purpose = dump_json(origin.flags) + hash_sources(order.workload);
    for (const std::string& sample : order.rewrites) purpose += hash_sources(sample);
    purpose += text_of_settings(order);
    JobFolder folder = JobFolder::for_purpose(fs::current_path(), purpose);
    JobConsole console(arguments_);
    std::optional<Optimization> job;
    if (folder.exists()) {
      folder.claim();
      origin = folder.read_origin();
      job = folder.read_with_sources();
    }
    if (!job || job->state != JobState::finished) job = Optimizer(order, folder, origin, console).search();
    if (job->state != JobState::finished)
      score_.warnings.push_back(fmt::format("The job for {} stopped early. {}", problem.file, job->ending));
    for (const std::string& warning : job->warnings) score_.warnings.push_back(problem.file + ": " + warning);
    score_.machine = job->machine;
    console.upload(*job);
    console.clear();
    print(stderr, printable_line(job_headline(*job)) + '\n');
    if (job->winner) take(*job, problem, folder.read_origin().file);
    return std::move(*job);
  }

  void take(const Optimization& job, const Problem& problem, const fs::path& file) {
    const auto output = arguments_.one("--output");
    if (!output) return;
    fs::path target = fs::path(*output) / problem.file;
    // Several problems may have rewritten one helper.
    if (file != fs::canonical(folder_ / problem.file)) target = target.replace_extension() / file.filename();
    const std::string& source = job.candidate(job.winner->candidate).source;
    if (read_start(target, 2 * largest_file_bytes).value_or(source) == source)
      return write_output_file(target, source);
    score_.warnings.push_back(fmt::format(
        "{} holds another text than this winner, and was left alone. Remove it, and run this again.",
        target.string()));
  }

  const Arguments& arguments_;
  fs::path folder_;
  Score score_;
};

}  // namespace

ExitCode optimize_problems(const Arguments& arguments, const fs::path& folder) {
  for (const char* flag : {"--apply", "--open-pr", "--resume", "--pick", "--id", "--validate", "--file",
                           "--markdown", "--html"}) {
    if (arguments.one(flag))
      throw UsageError(fmt::format(
          "{} is for one job, and {} is a folder of problems. Leave it out; --output collects the winners.",
          flag, folder.string()));
  }
  const OutputFiles output(arguments, {figures_option()});
  try {
    const Score score = ProblemJobs(arguments, folder).run();
    output.deliver(render_score(score), write_score_json(score));
    return ExitCode::passed;
  } catch (const Interrupted&) {
    print(stderr, "To go on from here, run the same command again.\n");
    throw;
  }
}

}  // namespace kernel_gate
