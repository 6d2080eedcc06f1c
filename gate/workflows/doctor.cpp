#include "gate/workflows/doctor.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/plan/config_files.hpp"
#include "gate/plan/matrix_limits.hpp"
#include "gate/plan/runner_choice.hpp"
#include "gate/remote/delivery.hpp"
#include "gate/remote/session.hpp"
#include "gate/result/units.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/revision/discovery.hpp"
#include "gate/revision/interpreter_view.hpp"
#include "gate/revision/refs.hpp"
#include "gate/revision/snapshot.hpp"
#include "gate/system/json.hpp"
#include "gate/system/machine.hpp"
#include "gate/system/scratch.hpp"
#include "gate/system/text.hpp"
#include "gate/worker/servers.hpp"
#include "gate/workspace/sandbox_trial.hpp"

namespace kernel_gate {
namespace {

/// "NVIDIA H100 80GB HBM3" gives "nvidia-h100-80gb-hbm3".
std::string as_label(const std::string& model) {
  std::string name = lower_case(model.substr(0, model.find('@')));
  for (const char* mark : {"(r)", "(tm)", " cpu", " processor"}) name = replace_all(name, mark, "");
  std::ranges::replace_if(
      name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, ' ');
  return fmt::format("{}", fmt::join(split(name, ' '), "-"));
}

class Examination {
 public:
  explicit Examination(const Request& request) : request_(request), root_(request.directory) {}

  Checkup run(Progress& progress) {
    if (request_.runners.empty()) examine_cpu();
    examine_repository();
    const Located python = choose_python(Side::head, config_, request_.flags, root_);
    for (const Runner& runner : choose_runners(request_, config_)) {
      for (const std::string& host :
           runner.slurm ? std::vector{remote::list_slots(runner).front()} : runner.hosts)
        examine_runner(runner, host, remote::python_on(runner, python, config_), progress);
    }
    if (!request_.runners.empty()) return {std::move(diagnoses_)};
    examine_python(python);
    std::vector<std::string> labels{"kernel-gate", gpu_.name ? "gpu" : "cpu",
                                    as_label(gpu_.name.value_or(describe_machine().cpu))};
    diagnoses_.push_back({"Runner labels", Outcome::pass, fmt::format("{}", fmt::join(labels, ","))});
    return {std::move(diagnoses_), std::move(labels)};
  }

  std::string answer(const nlohmann::json& question) {
    root_ = fs::is_directory(text_at(question, "/root")) ? fs::path(text_at(question, "/root")) : root_;
    runtimes_ = question.at("runtimes");
    examine_cpu();
    examine_python(remote::adopt_python({text_at(question, "/python"), text_at(question, "/where")}, root_));
    examine_labels(find_runner(text_at(question, "/runner"), {}).value().labels);
    nlohmann::json findings;
    for (const auto& [subject, outcome, finding] : diagnoses_)
      findings.push_back({{"subject", subject}, {"outcome", name_of(outcome)}, {"finding", finding}});
    return dump_json(findings);
  }

 private:
  void examine_runner(const Runner& runner, const std::string& host, const Located& python,
                      Progress& progress) {
    nlohmann::json findings;
    attempt("Runner", Outcome::fail, [&] {
      Stage stage(progress, "Reaching " + (runner.hosts.size() > 1 ? host : runner.name));
      remote::Session session(runner, host, stage, [] {});
      try {
        const Stopwatch starting;
        session.start({.uses_gpu = true});
        std::string reached = fmt::format("{} started a job on {} in {}", runner.name, session.node(),
                                          format_time(starting.seconds()));
        findings = parse_json(session.ask(dump_json({{"root", root_},
                                                     {"python", python.value},
                                                     {"where", python.where},
                                                     {"runtimes", runtimes_},
                                                     {"runner", spell_out(runner)}})));
        return reached;
      } catch (const remote::Unreachable& unreachable) {
        throw UsageError(
            fmt::format("{} is unreachable: {}. Check that `{}{}` works without asking anything.",
                        runner.name, unreachable.what(), host.empty() ? "" : "ssh " + host + " ",
                        runner.slurm ? "srun hostname" : "hostname"));
      }
    });
    for (const nlohmann::json& each : items_at(findings, "")) {
      diagnoses_.push_back({text_at(each, "/subject"), from_name<Outcome>(text_at(each, "/outcome")).value(),
                            text_at(each, "/finding")});
    }
  }

  void examine_labels(Labels said) {
    said.tags.clear();
    if (said == Labels{}) return;
    attempt("Labels", Outcome::warn, [&] {
      if (const auto lacking = find_unmet(said, gpu_.labels, Unsaid::is_absent))
        throw UsageError(fmt::format("They promise {}, which this machine lacks. Correct them.", *lacking));
      return "true of this GPU";
    });
  }

  void examine_python(const Located& python) {
    Interpreter interpreter;
    const bool has_python = attempt("Python", Outcome::fail, [&] {
      interpreter = inspect_interpreter(python, root_);
      return fmt::format("{} at {}", interpreter.version, interpreter.executable.string());
    });
    if (has_python) {
      examine_runtimes(interpreter);
      attempt("Sandbox", Outcome::warn, [&] {
        test_sandbox(interpreter.executable, view_for(interpreter, {}), with_defaults({}));
        return "keeps code from a listener, files, a variable and a process that were made to test it";
      });
    }
  }

  /// `check` returns its finding, or throws one that has the fix.
  template <typename Check>
  bool attempt(const std::string& subject, Outcome on_error, const Check& check) {
    try {
      std::string finding = check();
      diagnoses_.push_back({subject, Outcome::pass, std::move(finding)});
      return true;
    } catch (const UsageError& error) {
      diagnoses_.push_back({subject, on_error, error.what()});
      return false;
    }
  }

  void examine_cpu() {
    const Machine machine = describe_machine();
    const std::string hardware =
        fmt::format("{}, {}", machine.cpu, format_count(static_cast<std::size_t>(machine.cores), "core"));
    attempt("CPU", Outcome::warn, [&] {
      if (own_time_is_measurable()) return hardware + "; time lost to other processes can be left out";
      throw UsageError(
          hardware +
          "; only wall time can be measured, which is noisier. Own time needs a Linux kernel with "
          "/proc/thread-self/schedstat; sandboxes such as gVisor lack it.");
    });
  }

  void examine_repository() {
    std::optional<Git> repository;
    const bool found = attempt(
        "Repository", find_program("git", inherited_environment()) ? Outcome::warn : Outcome::fail, [&] {
          repository = Git::enclosing(request_.directory);
          root_ = repository->root();
          return root_.string();
        });
    if (!found) return;
    const bool is_valid = attempt("Configuration", Outcome::fail, [&] {
      config_ = load_head_config(*repository, request_, std::nullopt);
      validate_matrix(config_, request_.flags, root_);
      runtimes_ = runtimes_in_use(config_, request_.flags);
      return request_.config_file ? request_.config_file->string()
                                  : find_config_file(root_).value_or(
                                        "none, so the defaults hold; `kernel-gate init` writes one");
    });
    if (is_valid) attempt("Workloads", Outcome::warn, [&] { return list_workloads(*repository); });
    attempt("Base", Outcome::warn, [&] {
      return choose_base(*repository, config_.refs.base, current_commit(*repository)).substr(0, 7);
    });
    if (read_start(root_ / ".gitattributes", 65536).value_or("").find("filter=lfs") == std::string::npos)
      return;
    attempt("Git LFS", Outcome::warn, [&] {
      if (repository->ask({"lfs", "version"}) && repository->ask({"config", "filter.lfs.smudge"}))
        return "installed";
      throw UsageError(
          "This repository uses it. Install git-lfs and run `git lfs install`, or base gets pointer files.");
    });
  }

  [[nodiscard]] std::string list_workloads(const Git& repository) const {
    std::vector<std::string> paths;
    for (const WorkloadEntry& entry : config_.workloads) {
      const bool names_file = !entry.suite || entry.path.value.ends_with(".py");
      if (names_file && !config_.build && !entry_exists(root_ / entry.path.value))
        throw UsageError(
            fmt::format("{}: there is no file {}. Check the path.", entry.path.where, entry.path.value));
      paths.push_back(entry.path.value);
    }
    if (paths.empty())
      paths = discover_workloads(root_, list_working_files(repository, {"--cached", "--others"}));
    if (paths.empty()) throw UsageError("None found. `kernel-gate init` shows what one looks like.");
    return fmt::format("{}", fmt::join(paths, ", "));
  }

  void examine_runtimes(const Interpreter& interpreter) {
    const Scratch scratch;
    unpack_shim(scratch.path());
    Sides<Launcher> launchers;
    for (const Side side : both_sides)
      launchers[side] = make_launcher(side, interpreter.executable, scratch.path(), scratch.path());
    Servers servers(launchers, 60, 0);
    const auto start = [&](const std::string& runtime) {
      const std::string version = servers.server(Side::head, runtime)->torch_version();
      return version.empty() ? "starts" : "PyTorch " + version;
    };
    for (const std::string& runtime : runtimes_) {
      if (!attempt(runtime, Outcome::fail, [&] { return start(runtime); })) return;
    }
    const bool has_gpu = attempt("GPU", Outcome::warn, [&] {
      gpu_ = servers.probe_gpu(runtimes_.front());
      if (gpu_.name)
        return fmt::format("{}, {:.0f} GB, compute capability {:.1f}", *gpu_.name,
                           static_cast<double>(gpu_.labels.memory_bytes) / 1e9, gpu_.labels.capability);
      throw UsageError(fmt::format(
          "None answers ({}), so `device: cuda` rows are skipped. They need an NVIDIA GPU, its driver and a "
          "CUDA build of PyTorch.",
          gpu_.problem));
    });
    if (!has_gpu) return;
    attempt("CUPTI", Outcome::warn, [&] {
      try {
        const auto worker = servers.fork_worker(Side::head, runtimes_.front());
        worker->find_gpu();
        worker->open_cupti();
      } catch (const WorkerFailed& failed) {
        throw UsageError(failed.failure.cause +
                         ". Device time will come from CUDA events, which are noisier.");
      }
      return "device time covers every stream";
    });
  }

  const Request& request_;
  fs::path root_;
  Config config_;
  std::vector<std::string> runtimes_{default_runtime};
  GpuProbe gpu_;
  std::vector<Diagnosis> diagnoses_;
};

}  // namespace

Checkup diagnose(const Request& request, Progress& progress) {
  return Examination(request).run(progress);
}

std::string examine_for_client(const std::string& question) {
  const Request here{.directory = fs::current_path()};
  return Examination(here).answer(parse_json(question));
}

}  // namespace kernel_gate
