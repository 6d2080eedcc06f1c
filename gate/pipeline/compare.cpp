#include "gate/pipeline/compare.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <boost/uuid/random_generator.hpp>
#include <boost/uuid/uuid_io.hpp>

#include "gate/judge/judge.hpp"
#include "gate/pipeline/config_files.hpp"
#include "gate/pipeline/failures.hpp"
#include "gate/pipeline/first_calls.hpp"
#include "gate/pipeline/on_both_sides.hpp"
#include "gate/pipeline/plan.hpp"
#include "gate/pipeline/sampling.hpp"
#include "gate/result/units.hpp"
#include "gate/revision/refs.hpp"
#include "gate/system/machine.hpp"
#include "gate/system/stopwatch.hpp"

namespace kernel_gate {
namespace {

template <typename T>
std::optional<T> either(const std::optional<T>& preferred, const std::optional<T>& fallback) {
  return preferred ? preferred : fallback;
}

Report start_report(const Request& request) {
  Report report;
  report.id = boost::uuids::to_string(boost::uuids::random_generator()());
  report.tool_version = KERNEL_GATE_VERSION;
  report.started_at = fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(std::time(nullptr)));
  report.machine = describe_machine();
  report.seed = request.seed.value_or(std::random_device()());
  return report;
}

WorkspaceRequest choose_sides(const Git& repository, const Config& config, const Config& flags,
                              const std::optional<std::string>& head) {
  WorkspaceRequest sides{.head_is_working_tree = !head, .config = &config};
  sides.commits.head = head ? *head : current_commit(repository);
  const auto base = either(flags.refs.base, config.refs.base);
  sides.commits.base = base ? resolve_ref(repository, *base) : default_base(repository, sides.commits.head);
  on_both_sides([&](Side side) {
    sides.interpreters[side] =
        inspect_interpreter(choose_python(side, config, flags, repository.root()), repository.root());
  });
  return sides;
}

/// Asks at most once, and only if some row may need the GPU.
class LazyGpu {
 public:
  explicit LazyGpu(Servers& servers) : servers_(servers) {}

  const GpuProbe& get() {
    if (!probe_) probe_ = servers_.probe_gpu();
    return *probe_;
  }

 private:
  Servers& servers_;
  std::optional<GpuProbe> probe_;
};

void rule_out_if_unrunnable(Job& job, const Workspace& workspace, LazyGpu& gpu, Report& report) {
  const Configuration& row = job.cell.configuration;
  if (job.cell.device_refused) {
    job.give_up(Status::unsupported, "It declares `device: cuda`, and this run is limited to the CPU");
  } else if (row.device == Device::cuda && !gpu.get().name) {
    job.give_up(Status::unreachable,
                fmt::format("It needs a GPU, and none answers ({}). Run it on a machine that has one",
                            gpu.get().problem));
  } else if (row.threads > report.machine.cores) {
    job.give_up(Status::unsupported,
                fmt::format("It needs {} cores, and this machine has {}", row.threads, report.machine.cores));
  } else if (workspace.build_failures.base || workspace.build_failures.head) {
    record_failures(job, workspace.build_failures);
  } else if (row.device == Device::cuda) {
    report.machine.gpu = gpu.get().name;
  }
}

void describe_sides(Report& report, const Git& repository, const WorkspaceRequest& sides,
                    const Workspace& workspace, Servers& servers) {
  on_both_sides([&](Side side) {
    report.revisions[side] = {.commit = sides.commits[side],
                              .python_version = sides.interpreters[side].version,
                              .torch_version = servers.server(side, default_runtime)->torch_version()};
  });
  if (sides.head_is_working_tree) {
    report.revisions.head.dirty = is_dirty(repository);
    report.branch = current_branch(repository);
  }
  for (const std::string& warning : workspace.warnings) report.warn(warning);
  if (workspace.changes.files.empty() &&
      sides.interpreters.base.executable == sides.interpreters.head.executable) {
    report.warn(
        "Base and head have the same files, so this run compares the code with itself. To gate the last "
        "commit, pass `--base HEAD~1`.");
  }
}

}  // namespace

Report compare(const Request& request, Progress& progress) {
  const Stopwatch run;
  Report report = start_report(request);
  const Git repository = Git::enclosing(request.directory);
  const Config flags = rooted_flags(repository, request);
  const auto head = flags.refs.head ? std::optional(resolve_ref(repository, *flags.refs.head)) : std::nullopt;
  const Config config = load_head_config(repository, request, head);
  validate_matrix(config, flags);
  const WorkspaceRequest sides = choose_sides(repository, config, flags, head);
  report.strict = either(flags.strict, config.strict).value_or(false);

  progress.stage(fmt::format("Comparing {} with {}", head ? head->substr(0, 7) : "the working tree",
                             sides.commits.base.substr(0, 7)));
  const Workspace workspace(repository, sides, progress);
  Servers servers(workspace.launchers, workspace.compile_limit_seconds, report.seed);
  describe_sides(report, repository, sides, workspace, servers);

  LazyGpu gpu(servers);
  const auto has_gpu = [&] {
    if (!gpu.get().name && has_nvidia_device())
      report.warn(fmt::format("This machine's GPU is unusable ({}), so `device: auto` means the CPU.",
                              gpu.get().problem));
    return gpu.get().name.has_value();
  };
  Plan plan = make_plan(
      workspace,
      {&flags, &config, load_base_config(repository, request, sides.commits.base), request.filter, has_gpu});
  for (Job& job : plan.jobs) {
    if (job.is_runnable()) rule_out_if_unrunnable(job, workspace, gpu, report);
  }

  progress.stage(fmt::format("Checking {}", format_count(plan.jobs.size(), "configuration")));
  for (const JobGroup& group : plan.groups()) make_first_calls(group, workspace, servers, report, progress);
  progress.stage("Measuring");
  sample_until_decided(plan.groups(), either(flags.budget, config.budget), servers, report, progress);

  report.workload_changes = std::move(plan.workload_changes);
  for (Job& job : plan.jobs) report.rows.push_back(std::move(job.row));
  report.duration_seconds = run.seconds();
  judge(report);
  return report;
}

}  // namespace kernel_gate
