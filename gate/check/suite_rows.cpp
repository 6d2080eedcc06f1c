#include "gate/check/suite_rows.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/check/failures.hpp"
#include "gate/check/shared_inputs.hpp"
#include "gate/check/suite_baselines.hpp"
#include "gate/check/suite_files.hpp"
#include "gate/check/suite_listing.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

constexpr const char* rerun_hint =
    "If it works without the gate, check whether it depends on its timers' replies, which are made up.";

/// Matches the calls that one file makes at base with those at head.
class Matcher {
 public:
  Matcher(const Job& file, const Sides<Listing>& listings, Servers& servers)
      : file_(file), listings_(listings), servers_(servers) {}

  std::vector<Job> rows() {
    for (const ListedCall& call : listings_.head.calls) add_call({listings_.base.find(call.name), &call});
    for (const ListedCall& call : listings_.base.calls) {
      if (listings_.head.find(call.name) == nullptr) add_call({&call, nullptr});
    }
    std::set<std::string> failed_tests;
    for (const Side side : both_sides) {
      for (const auto& [test, unused] : listings_[side].failures) failed_tests.insert(test);
    }
    for (const std::string& test : failed_tests) add_failure(test);
    return std::move(rows_);
  }

 private:
  [[nodiscard]] Job named(const std::string& name) const {
    Job job = file_;
    job.cell.configuration.case_name = name.empty() ? std::nullopt : std::optional(name);
    return job;
  }

  void add_call(const Sides<const ListedCall*>& calls) {
    const ListedCall& shown = calls.head != nullptr ? *calls.head : *calls.base;
    const std::string& test = shown.place.test;
    Job job = named(shown.name);
    Failures errors;
    for (const Side side : both_sides) {
      if (calls[side] == nullptr && listings_[side].has_failed(test)) return;  // The failure has a row.
      if (calls[side] == nullptr) continue;
      job.cell.call.places[side] = calls[side]->place;
      errors[side] = calls[side]->error;
      job.cell.call.holds_graph = job.cell.call.holds_graph || calls[side]->trial.holds_graph;
    }
    place(job, calls, shown);

    const bool is_fatal = ends_suite(Side::base, calls.base) || ends_suite(Side::head, calls.head);
    if (shown.error && !is_fatal && (calls.head == nullptr || calls.base == nullptr || errors.base)) {
      job.give_up(Status::untouched, "The suite passes over a call that fails: " + shown.error->cause);
    } else if (calls.head == nullptr) {
      job.give_up(Status::removed, "Base has this benchmark, and head does not");
    } else if (errors.base || errors.head) {
      record_suite_failures(job, errors, servers_);
    } else if (calls.base == nullptr) {
      job.give_up(Status::added, "Base does not have this benchmark");
    } else if (job.base_copy == BaseCopy::own) {
      job.row.is_timed = calls.base->may_be_reached || calls.head->may_be_reached;
    }
    rows_.push_back(std::move(job));
  }

  /// Whether the call fails, and the suite does not catch that.
  [[nodiscard]] bool ends_suite(Side side, const ListedCall* call) const {
    return call != nullptr && call->error &&
           std::ranges::any_of(listings_[side].failures, [&](const auto& entry) {
             return is_caused_by(*call, entry.first, entry.second.failure);
           });
  }

  static bool is_caused_by(const ListedCall& call, const std::string& test, const Failure& failure) {
    constexpr std::size_t lines_of_last_frame = 3;
    return call.error && call.error->cause == failure.cause &&
           last_lines(call.error->log, lines_of_last_frame) == last_lines(failure.log, lines_of_last_frame) &&
           (test.empty() || test == call.place.test);
  }

  /// The suite chooses the device, and a Timer its threads.
  static void place(Job& job, const Sides<const ListedCall*>& calls, const ListedCall& shown) {
    Configuration& row = job.cell.configuration;
    const bool is_on_gpu = shown.trial.is_on_gpu || (calls.base != nullptr && calls.base->trial.is_on_gpu);
    if (is_on_gpu && row.device == Device::cpu)
      job.cell.refusal = "It runs on the GPU, and this run is limited to the CPU";
    row.device = is_on_gpu ? Device::cuda : Device::cpu;
    if (shown.threads > 1) row.threads = shown.threads;
    job.cell.call.is_graphed = shown.is_graphed;
    job.cell.call.own_timer = shown.own_timer;
    job.row.line = shown.line;
  }

  void add_failure(const std::string& test) {
    Failures failures;
    bool is_benchmark = false;
    for (const Side side : both_sides) {
      const Listing& listing = listings_[side];
      if (const auto found = listing.failures.find(test); found != listing.failures.end()) {
        failures[side] = found->second.failure;
        is_benchmark = is_benchmark || found->second.is_benchmark;
      }
      is_benchmark = is_benchmark || std::ranges::any_of(listing.calls, [&](const ListedCall& call) {
                       return call.place.test == test;
                     });
    }
    const Side shown = failures.head ? Side::head : Side::base;
    const auto has_row = [&](const ListedCall& call) {
      const Listing& opposite = listings_[other(shown)];
      return is_caused_by(call, test, *failures[shown]) &&
             (opposite.find(call.name) != nullptr ||
              (shown == Side::head && !opposite.has_failed(call.place.test)));
    };
    if ((!is_benchmark && failures.base) || std::ranges::any_of(listings_[shown].calls, has_row)) return;
    Job job = named(test);
    record_suite_failures(job, failures, servers_);

    const auto same = std::ranges::find(rows_, job.cell.configuration.case_name,
                                        [](const Job& row) { return row.cell.configuration.case_name; });
    if (test.empty() && job.row.status == Status::broken_on_both && !rows_.empty())
      job.row.notes.emplace_back(rerun_hint);
    if (same == rows_.end()) return rows_.push_back(std::move(job));
    // It may only object to the time that it was told.
    if (job.row.status == Status::broken_on_both) {
      same->row.notes.push_back(
          fmt::format("After its benchmark, `{}` fails at base and head: {}.", test, job.row.cause));
    } else {
      same->give_up(job.row.status, job.row.cause, job.row.log);
    }
  }

  const Job& file_;
  const Sides<Listing>& listings_;
  Servers& servers_;
  std::vector<Job> rows_;
};

/// A process runs its suite forwards. Rows that base has in another order than head go to further processes.
void assign_passes(std::vector<Job>& rows) {
  std::vector<std::size_t> last_positions;
  for (Job& row : rows) {
    if (!row.is_runnable()) continue;
    const std::size_t position = row.cell.call.places.base.value().position;
    const auto pass = std::ranges::find_if(last_positions, [&](std::size_t last) { return last < position; });
    row.pass = static_cast<std::size_t>(pass - last_positions.begin());
    (pass == last_positions.end() ? last_positions.emplace_back() : *pass) = position;
  }
}

std::vector<Job> rows_of(Job file, const Workspace& workspace, const std::optional<ChangeMap>& change,
                         Servers& servers) {
  const OpenWatch watch = watch_ignored_files(workspace);
  const Sides<Listing> listings = list_calls(file, change, servers);
  file.pauses = agree_on_pauses({listings.base.pause, listings.head.pause});
  Sides<Origins> origins{listings.base.origins, listings.head.origins};
  watch.add_opened(origins.head.opened);
  for (const Side side : both_sides)  // Its results from the user's own runs are no inputs.
    std::erase_if(origins[side].opened,
                  [&](const fs::path& opened) { return origins[side].written.contains(opened); });
  check_origins(file, origins, workspace);

  std::vector<Job> rows = Matcher(file, listings, servers).rows();
  skip_baselines(rows, listings, workspace);
  assign_passes(rows);
  const auto needs_pairs = [](const Job& row) { return row.is_runnable() && row.row.is_timed; };
  if (std::ranges::any_of(rows, needs_pairs) && !needs_earlier_calls(file, listings, servers)) {
    for (Job& row : rows) row.cell.call.needs_earlier_calls = false;
  }
  return rows;
}

void note_idle_timers(Roster& roster) {
  std::set<std::string> idle;
  for (const Job& job : roster.jobs) {
    if (job.command) idle.insert(job.cell.timers.begin(), job.cell.timers.end());
  }
  std::erase_if(idle, [&](const std::string& timer) {
    return std::ranges::any_of(
        roster.jobs, [&](const Job& job) { return ("." + timer).ends_with("." + job.cell.call.own_timer); });
  });
  for (const std::string& timer : idle)
    roster.notes.push_back(
        fmt::format("The timer `{}` gave no row in this run. If it should have, check its name.", timer));
}

[[noreturn]] void refuse_without_timers(const Job& file) {
  const std::vector<std::string>& own = file.cell.timers;
  throw UsageError(fmt::format(
      "{}: {} reached no timer. The gate understands triton.testing.do_bench and do_bench_cudagraph, "
      "torch.utils.benchmark.Timer, and pytest-benchmark's fixture{}. If it has a timer of its own, name "
      "that "
      "function with `timers:` or --timers. If it skips its work without a GPU, give it `device: cuda`. A "
      "timer in "
      "a process that it starts is not seen.",
      file.cell.workload_where, file.cell.suite->is_pytest ? "pytest" : file.path.head,
      own.empty() ? "" : fmt::format(", and was told of {}", fmt::join(own, ", "))));
}

}  // namespace

void list_suite_rows(Roster& roster, const std::function<void(Job&)>& resettle, const Workspace& workspace,
                     const std::optional<ChangeMap>& change, Servers& servers, Progress& progress) {
  std::vector<Job> jobs;
  std::set<std::string> keys;
  std::map<std::size_t, std::optional<Job>> without_rows;  // By command.
  for (Job& job : roster.jobs) {
    if (!job.is_runnable() || !job.cell.suite) {
      if (job.command) without_rows[*job.command].reset();
      jobs.push_back(job);
      continue;
    }
    progress.stage("Listing the benchmarks of " + job.path.head);
    std::optional<Job>& idle = without_rows.emplace(job.command.value(), job).first->second;
    for (Job& row : rows_of(job, workspace, change, servers)) {
      idle.reset();
      std::optional<std::string>& name = row.cell.configuration.case_name;
      // Two commands may run one file.
      if (keys.contains(row.cell.configuration.key()))
        name = fmt::format("{} ({})", name.value_or("all"), row.cell.suite->variant());
      if (!keys.insert(row.cell.configuration.key()).second) continue;
      resettle(row);
      auto& metrics = row.cell.settings.metrics;
      if (row.cell.call.is_graphed) metrics.resize(1);
      jobs.push_back(std::move(row));
    }
  }
  for (const auto& [command, file] : without_rows) {
    if (file) refuse_without_timers(*file);
  }
  roster.jobs = std::move(jobs);
  note_idle_timers(roster);
}

}  // namespace kernel_gate
