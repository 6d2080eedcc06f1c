// Each starts a command of this program, so a tool can do nothing that the command line cannot.
#include <fmt/format.h>

#include <algorithm>

#include "gate/mcp/views.hpp"
#include "gate/optimize/foundry.hpp"
#include "gate/optimize/job_folder.hpp"
#include "gate/optimize/scoring.hpp"
#include "gate/plan/new_run.hpp"
#include "gate/result/usage_error.hpp"

namespace kernel_gate::mcp {
namespace {

using Form = Parameter::Form;
using Words = std::vector<std::string>;
using optimize::JobFolder;
using optimize::JobOrigin;

constexpr double seconds_for_quick_work = 30;

/// A value is joined to its flag, so that it cannot pass for one.
Words flags_for(const Tool& tool, const Json& arguments) {
  Words words;
  for (const Parameter& parameter : tool.parameters) {
    if (parameter.flag.empty() || !arguments.contains(parameter.name)) continue;
    const Json& given = arguments[parameter.name];
    if (parameter.type == Type::flag) {
      if (given.get<bool>()) words.push_back(parameter.flag);
      continue;
    }
    for (const Json& value : given.is_array() ? given : Json::array({given})) {
      const std::string text = value.is_string() ? value.get<std::string>() : value.dump();
      words.push_back(fmt::format("{}={}", parameter.flag, text));
    }
  }
  return words;
}

Words joined(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

Words python_flags(const Settings& settings) {
  return settings.interpreters && settings.runner_flags.empty()
             ? Words{"--python=" + settings.interpreters->head}
             : Words{};
}

Words setup_flags(const Settings& settings) {
  const bool names_python = std::ranges::any_of(
      settings.setup_flags, [](const std::string& flag) { return flag.starts_with("--python="); });
  return joined(joined(settings.setup_flags, settings.runner_flags),
                names_python ? Words{} : python_flags(settings));
}

Json start(Session& session, Task task, std::initializer_list<Words> parts) {
  for (const Words& part : parts) task.arguments.insert(task.arguments.end(), part.begin(), part.end());
  return view_task(session.tasks.add(std::move(task)));
}

Json measure(Session& session, const Tool& tool, const Json& arguments, const Words& command,
             const char* kind) {
  Task task{.id = new_id(), .tool = tool.name};
  task.result = kept_folder(session.settings, kind) / (task.id + ".json");
  return start(session, task,
               {command,
                flags_for(tool, arguments),
                setup_flags(session.settings),
                {"--json=" + task.result.string()}});
}

Words confined(const Session& session, Words command) {
  return joined(joined(std::move(command), {"--sandbox"}), session.settings.sandbox_flags);
}

Json run_gate(Session& session, const Tool& tool, const Json& arguments) {
  Words command = confined(session, {"run"});
  if (const auto& python = session.settings.interpreters; python && session.settings.runner_flags.empty())
    command.push_back("--base-python=" + python->base);
  return measure(session, tool, arguments, command, "runs");
}

Json benchmark(Session& session, const Tool& tool, const Json& arguments) {
  return measure(session, tool, arguments, confined(session, {"profile"}), "profiles");
}

Json bisect(Session& session, const Tool& tool, const Json& arguments) {
  const Words ends{arguments["good"], arguments["bad"]};
  if (std::ranges::any_of(ends, [](const std::string& ref) { return ref.starts_with('-'); }))
    throw UsageError("`good` and `bad` are git refs, which cannot start with a dash.");
  return measure(session, tool, arguments, confined(session, joined({"bisect"}, ends)), "figures");
}

Json compare_runtimes(Session& session, const Tool& tool, const Json& arguments) {
  return measure(session, tool, arguments, confined(session, {"bench"}), "figures");
}

Json calibrate(Session& session, const Tool& tool, const Json& arguments) {
  return measure(session, tool, arguments, confined(session, {"calibrate"}), "figures");
}

bool is_folder_of_programs(const Session& session, const std::string& path) {
  const fs::path folder = session.settings.root / path;
  return fs::is_directory(folder) && !optimize::looks_like_task(folder);
}

void require_no_link_out(const Session& session, const std::string& path) {
  if (!is_folder_of_programs(session, path)) return;
  const fs::path folder = session.settings.root / path;
  for (const std::string& file : optimize::list_programs(folder)) {
    if (!is_within(fs::weakly_canonical(folder / file), session.settings.root))
      throw UsageError(fmt::format("{} in {} is not inside the repository. Remove that link.", file, path));
  }
}

Json verify(Session& session, const Tool& tool, const Json& arguments) {
  for (const char* side : {"reference", "candidate"}) require_no_link_out(session, arguments[side]);
  const bool has_problems = is_folder_of_programs(session, arguments["reference"]);
  const bool has_samples = is_folder_of_programs(session, arguments["candidate"]);
  return measure(session, tool, arguments, joined({"verify"}, session.settings.audit_flags),
                 has_problems && has_samples ? "scores" : "runs");
}

/// A job from the command line may be about a file elsewhere.
JobFolder own_job(const Session& session, const std::string& id) {
  if (const Task* task = session.tasks.find(id); task != nullptr && !task->is_over())
    throw UsageError("That job is still under way. Poll `get_job` until it ends.");
  JobFolder folder = JobFolder::find(session.settings.root, id);
  // A described kernel has no file of the user's.
  if (const JobOrigin origin = folder.read_origin();
      !is_within(origin.file.empty() ? origin.directory : origin.file, session.settings.root))
    throw UsageError(
        "That job's file is not in this repository. Use `kernel-gate optimize --resume` for it.");
  return folder;
}

/// A job keeps the flags that it was started with, perhaps on the command line.
Words resuming(const JobFolder& folder, const Settings& settings) {
  const auto flags = folder.read_origin().flags;
  if (settings.uses_sandbox() && flags.contains("--no-sandbox"))
    throw UsageError(
        "That job was started with --no-sandbox, and this server was not. Start another job, or ask the user "
        "to run `kernel-gate optimize --resume`.");
  if (flags.contains("--on") && settings.runner_flags.empty())
    throw UsageError(
        "That job was started with --on, and this server was not. Start another job, or ask the user to run "
        "`kernel-gate optimize --resume`.");
  return joined(joined({"optimize", "--resume=" + folder.id()}, settings.runner_flags),
                flags.contains("--python") ? Words{} : python_flags(settings));
}

Json start_optimizing(Session& session, const Tool& tool, const Json& arguments) {
  const Settings& settings = session.settings;
  const auto is_given = [&](const char* name) { return arguments.contains(name); };
  if (std::ranges::count_if(std::array{"workload", "describe", "resume"}, is_given) != 1)
    throw UsageError("Pass either `workload` or `describe` or `resume`.");
  Task task{.id = new_id(), .tool = tool.name};
  if (arguments.contains("resume")) {
    const JobFolder folder = own_job(session, arguments["resume"]);
    task.id = task.optimization = folder.id();
    return start(session, task, {resuming(folder, settings), flags_for(tool, arguments)});
  }
  const bool needs_no_model = arguments.contains("rewrites") || arguments.value("without_model", false);
  const Words own_proposer{arguments.contains("rewrites") ? "--proposer=files" : "--proposer=search"};
  Words command = joined(joined({"optimize"}, settings.audit_flags),
                         needs_no_model ? own_proposer : settings.proposer_flags);
  for (const Json& rewrite : arguments.value("rewrites", Json::array()))
    require_no_link_out(session, rewrite);
  if (is_given("workload")) {
    command.insert(command.begin() + 1, "./" + arguments["workload"].get<std::string>());
    require_no_link_out(session, arguments["workload"]);
    if (is_folder_of_programs(session, arguments["workload"]))
      return measure(session, tool, arguments, command, "scores");
  } else if (const std::string name = arguments.value("name", "kernel"); entry_exists(settings.root / name)) {
    throw UsageError(fmt::format("{} exists, and would be overwritten. Pass another `name`.", name));
  }
  task.optimization = task.id;
  return start(session, task,
               {command, {"--id=" + task.id}, flags_for(tool, arguments), setup_flags(settings)});
}

Json take(Session& session, const Tool& tool, const Json& arguments) {
  const JobFolder folder = own_job(session, arguments["job_id"]);
  if (!arguments.contains("candidate") && !folder.read().winner)
    throw UsageError("That job has no winner, so there is nothing to take. `get_job` says why.");
  return start(session, {.id = new_id(), .tool = tool.name, .optimization = folder.id()},
               {resuming(folder, session.settings),
                {tool.effect == Effect::edits ? "--apply" : "--open-pr"},
                flags_for(tool, arguments)});
}

Json cancel_job(Session& session, const Tool& /*tool*/, const Json& arguments) {
  const std::string id = arguments["job_id"];
  if (session.tasks.find(id) == nullptr)
    throw UsageError("This server has started no such job. `list_jobs` gives their ids.");
  session.tasks.cancel(id);
  return view_task(*session.tasks.find(id));
}

}  // namespace

std::vector<Parameter> with_matrix(std::vector<Parameter> own) {
  own.insert(
      own.end(),
      {{"batch_sizes", Type::count, "Default: those configured", Form::list, "--batch-sizes"},
       {"dtypes",
        Type::text,
        "Default: those configured",
        Form::list,
        "--dtypes",
        {"float32", "float16", "bfloat16", "float64"}},
       {"runtimes", Type::text, "Such as pytorch_eager, torch_compile or triton", Form::list, "--runtimes"},
       {"device", Type::text, "Default: auto", Form::optional, "--device", {"auto", "cpu", "cuda"}}});
  return own;
}

std::vector<Tool> write_tools() {
  const Parameter workloads{"workloads", Type::path, "Default: all", Form::list, "--workload"};
  const Parameter budget{"budget_seconds", Type::number, "The limit on sampling", Form::optional, "--budget"};
  const Parameter band{"band", Type::text, "Changes within this, such as 2%, count as equivalent",
                       Form::optional, "--band"};
  const Parameter domains{"input_domains", Type::text, "Such as weight=constant, or p=0..1", Form::list,
                          "--input"};
  const Parameter fixed{"fixed",    Type::text, "Only if the user says that the task has just one",
                        Form::list, "--fixed",  {"shape", "strides"}};
  const Parameter evaluates{"eval", Type::flag, "Put the model into evaluation mode", Form::optional,
                            "--eval"};
  const Parameter compiled{"time_compiled", Type::flag,
                           "Compare with torch.compile too (default: on a GPU, after a gain)", Form::optional,
                           "--time-compiled"};
  const Parameter job{"job_id", Type::text, "Of a finished `optimize`", Form::required};
  const Parameter candidate{"candidate", Type::count, "A kept one (default: the winner)", Form::optional,
                            "--pick"};
  return {
      {"run_gate",
       "Measures the working tree against a base commit, and says whether it got slower. Starts a job: poll "
       "`get_job`.",
       Effect::runs,
       with_matrix({{"base", Type::text, "A git ref (default: the merge base with the default branch)",
                     Form::optional, "--base"},
                    workloads,
                    budget,
                    band}),
       run_gate, 0},
      {"benchmark", "Times and profiles the working tree's workloads. Starts a job: poll `get_job`.",
       Effect::runs, with_matrix({workloads}), benchmark, 0},
      {"bisect",
       "Finds the first slow commit between two, and its slow line. It takes minutes. Starts a job: poll "
       "`get_job`.",
       Effect::runs,
       with_matrix({{"good", Type::text, "A git ref that is fast", Form::required},
                    {"bad", Type::text, "A later one that is slow", Form::required},
                    workloads,
                    budget,
                    band}),
       bisect, 0},
      {"compare_runtimes",
       "Compares the speed and outputs of `runtimes` with those of the first. Starts a job: poll `get_job`.",
       Effect::runs,
       with_matrix(
           {workloads,
            {"price_per_hour", Type::number, "For the cost of a million items", Form::optional, "--price"},
            budget,
            band}),
       compare_runtimes, 0},
      {"calibrate",
       "Measures this machine's noise and false alarms on the workloads. It takes minutes. Starts a job: "
       "poll `get_job`.",
       Effect::runs,
       with_matrix({workloads,
                    {"runs", Type::count, "Of each kind (default 3)", Form::optional, "--runs"},
                    budget,
                    band}),
       calibrate, 0},
      {"verify",
       "Decides in a sandbox whether a rewrite is correct and its speed honest, and times it. Starts a job: "
       "poll `get_job`.",
       Effect::runs,
       with_matrix({{"reference", Type::path, "The trusted workload, or a folder of them", Form::required,
                     "--reference"},
                    {"candidate", Type::path, "A file with another `run`, or a folder of samples",
                     Form::required, "--candidate"},
                    domains,
                    fixed,
                    evaluates,
                    compiled,
                    budget,
                    band}),
       verify, 0},
      {"optimize",
       "Verifies rewrites of a workload's kernel, and keeps those that are faster; it edits no file. They "
       "are yours, or a model's, or a search's over [TUNE] comments or what the profile suggests. It takes "
       "minutes, and a model is sent the source and costs tokens: "
       "ask the user first. Starts a job: poll `get_job`.",
       Effect::publishes,
       with_matrix(
           {{"workload", Type::path, "A workload, a folder of them, or a KernelFoundry task's folder"},
            {"describe", Type::text, "Instead, a kernel for the model to write, into a new folder",
             Form::optional, "--describe"},
            {"name", Type::text, "Of that kernel and its folder (default: kernel)", Form::optional, "--name"},
            {"resume", Type::text, "Instead, the id of a job to go on with"},
            {"file", Type::path, "The one to rewrite (default: that with markers, else with the most time)",
             Form::optional, "--file"},
            {"rewrites", Type::path, "Files that hold your own new versions of that file", Form::list,
             "--try"},
            {"without_model", Type::flag, "Search without a model, even if one is set up"},
            {"language",
             Type::text,
             "What the model is to write",
             Form::optional,
             "--language",
             {"pytorch", "triton", "cuda"}},
            {"instructions", Type::text, "Further words for the model", Form::optional, "--instructions"},
            {"candidates", Type::count, "Rewrites a round, up to 8 (default 3)", Form::optional,
             "--candidates"},
            {"rounds", Type::count, "Default: 1; 3 with a target; 4 for the search", Form::optional,
             "--rounds"},
            {"target", Type::number, "Stop at this speed-up, such as 1.2", Form::optional, "--target"},
            {"max_seconds", Type::number, "End by then, with the best so far", Form::optional, "--max-time"},
            {"max_tokens", Type::count, "Of all prompts and replies", Form::optional, "--max-tokens"},
            domains,
            fixed,
            evaluates,
            compiled,
            budget,
            band}),
       start_optimizing, 0},
      {"apply_candidate",
       "Writes an optimisation's winner into the user's file. Ask the user first.",
       Effect::edits,
       {job, candidate},
       take,
       seconds_for_quick_work},
      {"open_pull_request",
       "Opens a GitHub pull request with an optimisation's winner, its audit and its verdicts. Ask the user "
       "first.",
       Effect::publishes,
       {job,
        candidate,
        {"base", Type::text, "Its base (default: the current branch)", Form::optional, "--pr-base"}},
       take,
       seconds_for_quick_work},
      {"cancel_job",
       "Stops a job. An optimisation can be resumed.",
       Effect::runs,
       {{"job_id", Type::text, "Of a queued or running job", Form::required}},
       cancel_job,
       seconds_for_quick_work},
  };
}

}  // namespace kernel_gate::mcp
