#include <fmt/format.h>

#include <algorithm>

#include "gate/audit/scan.hpp"
#include "gate/cli/delivery.hpp"
#include "gate/cli/flags.hpp"
#include "gate/cli/job_output.hpp"
#include "gate/cli/optimize_flags.hpp"
#include "gate/cli/optimize_problems.hpp"
#include "gate/config/scalars.hpp"
#include "gate/optimize/foundry.hpp"
#include "gate/optimize/optimizer.hpp"
#include "gate/optimize/reference.hpp"
#include "gate/optimize/taking.hpp"
#include "gate/plan/new_run.hpp"
#include "gate/publish/github/new_pull_request.hpp"
#include "gate/result/units.hpp"
#include "gate/system/interrupt.hpp"
#include "gate/system/secrets.hpp"
#include "reporters/job.hpp"
#include "reporters/plain_text.hpp"

namespace kernel_gate {
namespace {

using namespace optimize;

bool has_any(const Arguments& arguments, const std::vector<Option>& options) {
  return std::ranges::any_of(options,
                             [&](const Option& option) { return arguments.one(option.name).has_value(); });
}

/// A resumed job keeps its flags, but for those that are given again.
JobOrigin origin_of_job(const JobFolder& folder, const Arguments& arguments) {
  JobOrigin origin = folder.exists() ? folder.read_origin() : JobOrigin{fs::current_path()};
  for (const char* fixed : {"WORKLOAD", "--file", "--describe", "--name"}) {
    if (folder.exists() && arguments.one(fixed))
      throw UsageError(fmt::format(
          "--resume goes on with the job's own {}. Leave that out, or start another job.", fixed));
  }
  // A key that went to the job's server must not go to the new one by itself.
  if (has_any(arguments, {{"--proposer"}, {"--base-url"}, {"--command"}, {"--try"}})) {
    for (const Option& option : concatenate({proposer_options(), {{"--try"}}}))
      origin.flags.erase(option.name);
  }
  for (const Option& option : order_options()) {
    std::vector<std::string> values = arguments.all(option.name);
    if (option.value_name == "FILE" || option.value_name == "FOLDER" || option.value_name == "PATH") {
      for (std::string& path : values)
        path = origin.directory == fs::current_path() ? path : fs::absolute(path).string();
    }
    if (!values.empty()) origin.flags[option.name] = std::move(values);
  }
  return origin;
}

class OptimizeCommand {
 public:
  explicit OptimizeCommand(const Arguments& arguments)
      : arguments_(arguments),
        files_(arguments, job_file_options()),
        folder_(arguments.one("--resume")
                    ? JobFolder::find(fs::current_path(), *arguments.one("--resume"))
                    : JobFolder::for_new(fs::current_path(), arguments.one("--id").value_or(new_id()))),
        origin_(origin_of_job(folder_, arguments)) {
    if (folder_.exists()) folder_.claim();
    for (const std::string& path : arguments.all("--try")) read_input_file(path, largest_file_bytes);
    for (const auto& [format, file] : files_.by_format()) {
      if (is_source_file(file))
        throw UsageError(fmt::format("--{}: {} is a name for source code. Choose another.", format, file));
    }
    if (arguments.one("--pick") && !folder_.exists())
      throw UsageError("--pick chooses among a job's candidates. Add --resume ID.");
    if (const Arguments own{origin_.flags}; own.one("--describe")) {
      if (takes_result())
        throw UsageError("A described kernel changes no file of yours, so leave --apply and --open-pr out.");
      output_ = origin_.directory / own.one("--output").value_or(own.one("--name").value_or("kernel"));
    }
  }

  ExitCode run() {
    JobConsole console(arguments_);
    Optimization job = work_or_say_how_to_resume(console);
    std::vector<std::string> said;
    // The report comes whatever goes wrong with taking the result.
    const auto conclude = [&] {
      said.push_back(console.upload(job));
      console.clear();
      show_job(job, files_);
      for (const std::string& line : said)
        print(files_.console(), line.empty() ? "" : printable_line(line) + '\n');
    };
    try {
      take(job, said);
    } catch (const UsageError&) {
      conclude();
      throw;
    }
    conclude();
    return ExitCode::passed;
  }

 private:
  [[nodiscard]] bool takes_result() const { return arguments_.one("--apply") || arguments_.one("--open-pr"); }

  [[nodiscard]] github::PullRequestOpener opener(const fs::path& file) const {
    const std::optional<Git> repository = repository_of(file);
    if (!repository) throw UsageError(fmt::format("--open-pr: no git repository has {}.", file.string()));
    return {*repository, arguments_.one("--pr-base")};
  }

  /// A wrong token should not be found out after the work. GitHub may be back by then.
  void check_github(const fs::path& workload) const {
    try {
      opener(workload).find_base();
    } catch (const BackendError&) {
      return;
    }
  }

  Optimization work_or_say_how_to_resume(JobConsole& console) {
    try {
      return work(console);
    } catch (const Interrupted&) {
      console.clear();
      if (folder_.exists()) print(stderr, fmt::format("To go on: {}\n", resuming(folder_.id())));
      throw;
    }
  }

  Optimization work(JobConsole& console) {
    std::optional<int> pick;
    if (const auto typed = arguments_.one("--pick")) {
      pick = static_cast<int>(read_count(as_node("--pick", {*typed}), INT32_MAX));
    } else if (folder_.exists() && !arguments_.one("--try") && !has_any(arguments_, search_limit_options())) {
      Optimization job = folder_.read_with_sources();
      const bool is_over = job.state == JobState::finished || (job.winner && takes_result());
      if (is_over && job.contenders().empty()) return job;
      if (is_over) pick = job.winner ? job.winner->candidate : job.contenders().front()->number;
    }
    // The job's flags mean what they meant where it was started.
    const fs::path here = fs::current_path();
    if (!fs::is_directory(origin_.directory))
      throw UsageError(fmt::format("The job was started in {}, which is gone. Make that folder again.",
                                   origin_.directory.string()));
    fs::current_path(origin_.directory);
    const Order order = read_order({origin_.flags});
    origin_.flags["--proposer"] = {std::string(name_of(order.proposer))};
    if (!output_.empty() && !folder_.exists()) require_fresh_folder(output_);
    if (arguments_.one("--open-pr") && !pick) check_github(order.workload);
    Optimizer optimizer(order, folder_, origin_, console);
    Optimization job = pick ? optimizer.pick(*pick) : optimizer.search();
    fs::current_path(here);
    origin_ = folder_.read_origin();
    return job;
  }

  std::string open_pull_request(Optimization& job) {
    const Candidate& winner = job.candidate(job.winner->candidate);
    try {
      job.pull_request_url = opener(origin_.file)
                                 .open({job.file, job.original, winner.source, branch_of_winner(job),
                                        title_of_winner(job), render_pull_request(job)});
    } catch (const BackendError& error) {
      return fmt::format("Warning: no pull request was opened, as GitHub {}. To try again: {} --open-pr",
                         error.what(), resuming(job.id));
    }
    folder_.save(job);
    return "Pull request: " + job.pull_request_url;
  }

  static std::string resuming(const std::string& id) {
    return "kernel-gate optimize --resume " + short_id(id);
  }

  void take(Optimization& job, std::vector<std::string>& said) {
    if (job.state == JobState::stopped)
      said.push_back("Warning: the job stopped early. To go on: " + resuming(job.id));
    if (!output_.empty()) return said.push_back(write_kernel_folder(job, output_));
    if (!job.winner) {
      said.emplace_back("No file was changed.");
      return;
    }
    if (arguments_.one("--apply")) said.push_back(apply_winner(job, origin_.file));
    if (arguments_.one("--open-pr")) said.push_back(open_pull_request(job));
    if (!takes_result())
      said.push_back(
          fmt::format("No file was changed. To take it: {} --apply, or --open-pr", resuming(job.id)));
  }

  const Arguments& arguments_;
  OutputFiles files_;
  JobFolder folder_;
  JobOrigin origin_;
  fs::path output_;  ///< Of a described kernel.
};

Report validate_with_progress(const Arguments& arguments) {
  if (!arguments.one("WORKLOAD")) throw UsageError("--validate needs a workload, or a task's folder.");
  ConsoleProgress progress;
  return validate(read_order(arguments), progress);
}

ExitCode run_optimize(const Arguments& arguments) {
  guard_model_keys();
  try {
    if (const auto folder = arguments.one("WORKLOAD");
        folder && fs::is_directory(*folder) && !looks_like_task(*folder))
      return optimize_problems(arguments, *folder);
    if (!arguments.one("--validate")) {
      if (!arguments.one("--resume")) JobFolder::prune(fs::current_path(), std::nullopt);
      return OptimizeCommand(arguments).run();
    }
    const Delivery delivery(arguments);
    return delivery.show(validate_with_progress(arguments));
  } catch (const UnfitReference& unfit) {
    throw UsageError(fmt::format("{}\n{}", unfit.what(), quoted_log(unfit.log)));
  }
}

}  // namespace

Subcommand optimize_command() {
  const std::vector<Option> own{
      {"--apply", "", "Write the winner into your file"},
      {"--open-pr", "", "Open a pull request with the winner; its token is in GITHUB_TOKEN"},
      {"--pr-base", "BRANCH", "Its base (default: the current branch)"},
      {"--resume", "ID", "Go on with a job, or take its result; `last` is the latest to have changed"},
      {"--pick", "N", "With --resume, make this kept candidate the winner"},
      {"--id", "UUID", "Of a new job (default: random)"},
      {"--validate", "", "Only check that the workload, or the task and its kernel, can be verified"},
      {"--yes", "", "Freeze a described kernel's reference without asking"},
      {"--upload", "URL", "Keep a dashboard up to date, with the token in KERNEL_GATE_TOKEN"}};
  return {"optimize", "Have rewrites proposed, and keep those that verify and are faster",
          concatenate({order_options(), own, job_file_options()}), run_optimize};
}

}  // namespace kernel_gate
