#include "gate/hosting/job_run.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "gate/hosting/choices.hpp"
#include "gate/hosting/job_tree.hpp"
#include "gate/hosting/lease.hpp"
#include "gate/optimize/job_folder.hpp"
#include "gate/result/profile.hpp"
#include "gate/result/units.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/system/captured_log.hpp"
#include "gate/system/secrets.hpp"
#include "gate/system/text.hpp"
#include "reporters/job.hpp"
#include "reporters/plain_text.hpp"

namespace kernel_gate::hosting {
namespace {

using store::Standing;

constexpr std::size_t largest_result_bytes = std::size_t{16} << 20U;
constexpr std::size_t lines_of_progress = 12;
constexpr double seconds_to_stop = 5;
/// `optimize` ends by itself at its limit, with its best rewrite, so it is given time to say so.
constexpr double seconds_beyond_limit = 120;

/// The job cannot go on, through no fault of a command.
struct Halt {
  HostedState state;
  std::string error;
};

class JobRun {
 public:
  JobRun(const Host& host, const Site& site, const store::HostedJob& job, fs::path folder,
         std::stop_token stop)
      : host_(host),
        site_(site),
        job_(job),
        folder_(std::move(folder)),
        stop_(std::move(stop)),
        lease_(host, job) {}

  void run() {
    try {
      work();
    } catch (const Halt& halt) {
      news_.state = halt.state;
      news_.error = halt.error;
    } catch (const store::StoreError& error) {
      host_.log(fmt::format("Job {} could not be read: {}", job_.id, error.what()));
      news_.state = HostedState::queued;
    } catch (const std::exception& error) {
      news_.state = HostedState::failed;
      news_.error = printable(without_own_paths(error.what()));
    }
    lease_.end(news_);
  }

 private:
  void work() {
    choices_ = Choices::from_json(job_.choices);
    const auto workload = host_.store.find_workload(job_.workload);
    if (!workload) throw Halt{HostedState::failed, "Its workload was deleted."};
    workload_ = *workload;
    news_.progress = workload_.repository ? "Fetching the repository" : "Starting";
    const fs::path root =
        lay_out_job(host_, workload_, job_.commit, folder_, [&](const Command& command, const auto& look) {
          const CapturedLog log;
          if (!watch(command, log, look).succeeded())
            throw UsageError("git failed: " + last_lines(log.tail(), 3));
        });

    const CapturedLog log;
    const ExitStatus status = watch(gate_command(root), log, [&] {
      if (const std::string tail = log.tail(); !tail.empty())
        news_.progress = without_own_paths(last_lines(tail, lines_of_progress));
      if (job_.kind == JobKind::optimize) read_optimization();
    });
    if (status.signal()) throw UsageError("The job " + status.describe() + ".");
    if (!entry_exists(folder_ / "result.json")) throw UsageError(cause_of_failure(log.tail()));
    if (job_.kind == JobKind::profile)
      read_profile();
    else
      read_optimization();
    news_.state = news_.error.empty() ? HostedState::done : HostedState::failed;
  }

  [[nodiscard]] Command gate_command(const fs::path& root) const {
    // This very binary, even if an upgrade has replaced its file.
    Command command{.arguments = {fmt::format("/proc/{}/exe", getpid()), std::string(name_of(job_.kind)),
                                  "./" + workload_.path, "--json=" + (folder_ / "result.json").string()},
                    .directory = root,
                    .environment = environment_of_job(folder_)};
    const auto add = [&](const std::vector<std::string>& flags) {
      std::ranges::copy(flags, std::back_inserter(command.arguments));
    };
    add(choices_.matrix_flags());
    add(site_.flags);
    add(host_.sandbox_flags);
    if (job_.kind == JobKind::profile) {
      add({"--sandbox"});
      if (const auto price = choices_.price_an_hour ? choices_.price_an_hour : site_.price_an_hour)
        add({fmt::format("--price={:f}", *price)});
      return command;
    }
    add({"--id=" + job_.id, fmt::format("--max-time={}s", choices_.most_seconds)});
    add(host_.proposer_flags);
    command.environment.merge(model_keys());
    return command;
  }

  [[nodiscard]] std::optional<Halt> find_halt() const {
    const Standing standing = lease_.standing();
    if (standing == Standing::cancelled) return Halt{HostedState::failed};
    if (standing == Standing::lost || stop_.stop_requested()) return Halt{HostedState::queued};
    if (standing == Standing::out_of_time)
      return Halt{HostedState::failed, "The team has used up its minutes. Ask the server's admin for more."};
    const double slack = job_.kind == JobKind::optimize ? seconds_beyond_limit : 0;
    if (running_.seconds() > static_cast<double>(choices_.most_seconds) + slack)
      return Halt{
          HostedState::failed,
          fmt::format("It was stopped at its limit of {} s. Allow it more time, or choose fewer rows.",
                      choices_.most_seconds)};
    return std::nullopt;
  }

  /// Throws Halt once the command has been stopped.
  ExitStatus watch(const Command& command, const CapturedLog& log, const std::function<void()>& look) {
    if (const auto halt = find_halt()) throw Halt(*halt);
    const Descriptor unread(open("/dev/null", O_WRONLY | O_CLOEXEC));
    Process process(command, {unread.get(), log.descriptor()});
    for (Stopwatch since_look;;) {
      const auto status = process.wait_briefly();
      if (status && !status->signal()) return *status;
      if (const auto halt = find_halt()) {
        // It cancels what it has started on other machines.
        if (!status) kill(process.id(), SIGTERM);
        for (const Stopwatch stopping; !process.wait_briefly() && stopping.seconds() < seconds_to_stop;)
          continue;
        throw Halt(*halt);
      }
      // A service manager may signal the job before the server.
      if (status && status->signal() == SIGTERM) throw Halt{HostedState::queued};
      if (status) return *status;
      if (since_look.seconds() < 0.5) continue;
      since_look = {};
      log.drop_old_output();
      look();
      lease_.tell(news_);
      news_.result.reset();
    }
  }

  void read_profile() {
    ProfileRun run =
        read_profile_json(without_own_paths(read_input_file(folder_ / "result.json", largest_result_bytes)));
    run.revision.commit = job_.commit;
    news_.result = {write_profile_json(run)};
    const auto first = std::ranges::find(run.profiles, "", &Profile::problem);
    if (first == run.profiles.end())
      news_.error = fmt::format("Nothing could be profiled: {}.",
                                run.profiles.empty() ? "there is no row" : run.profiles.front().problem);
    else
      news_.summary =
          format_time(first->seconds) + " a call" + (run.profiles.size() > 1 ? " in the first row" : "");
  }

  void read_optimization() {
    const auto folder = optimize::JobFolder::only_one_in(folder_ / "state");
    if (!folder) return;
    Optimization job = folder->read();
    if (std::exchange(revision_, job.revision) == job.revision) return;
    job.repository = workload_.repository.value_or("");
    job.commit = job_.commit;
    std::string json = without_own_paths(write_job_json(job));
    if (json.size() > largest_result_bytes)
      throw UsageError("The result is larger than 16 MiB. Choose fewer rows.");
    news_.summary = job.winner ? format_speedup(job.gain_of_winner()) + " faster" : "";
    if (!job.winner && job.state == JobState::finished) news_.summary = "No gain";
    news_.result = {std::move(json), job.winner ? folder->read_source(job.winner->candidate) : ""};
  }

  [[nodiscard]] std::string without_own_paths(const std::string& text) const {
    return replace_all(replace_all(text, (folder_ / "workload/").string(), ""), folder_.string(), ".");
  }

  const Host& host_;
  const Site& site_;
  const store::HostedJob& job_;
  fs::path folder_;
  std::stop_token stop_;
  Lease lease_;
  Stopwatch running_;
  Choices choices_;
  store::Workload workload_;
  store::JobNews news_;
  std::int64_t revision_ = 0;  ///< Of the optimisation, as it was last read.
};

}  // namespace

void run_job(const Host& host, const Site& site, const store::HostedJob& job, const fs::path& folder,
             const std::stop_token& stop) {
  JobRun(host, site, job, folder, stop).run();
}

}  // namespace kernel_gate::hosting
