#include "gate/optimize/subject.hpp"

#include <fmt/format.h>
#include <utf8.h>

#include <algorithm>
#include <utility>

#include "gate/audit/scan.hpp"
#include "gate/judge/judge.hpp"
#include "gate/optimize/foundry.hpp"
#include "gate/optimize/gain.hpp"
#include "gate/optimize/markers.hpp"
#include "gate/optimize/parameters.hpp"
#include "gate/optimize/python_outline.hpp"
#include "gate/plan/config_files.hpp"
#include "gate/plan/runner_choice.hpp"
#include "gate/remote/any_executor.hpp"
#include "gate/revision/interpreter.hpp"
#include "gate/revision/named_sources.hpp"
#include "gate/revision/snapshot.hpp"
#include "gate/system/hash.hpp"
#include "gate/system/secrets.hpp"
#include "gate/system/text.hpp"
#include "gate/worker/failure.hpp"
#include "gate/workflows/profile.hpp"
#include "gate/workflows/verify.hpp"

namespace kernel_gate::optimize {
namespace {

bool is_marked(const SourceFile& file) {
  return !block_texts(file.text, evolve, file.name).empty() ||
         (declares_parameters(file.text) && !find_parameters(file.text, file.name).empty());
}

bool has_gpu_kernel(const SourceFile& file) {
  return mentions(file.text, "__global__") || mentions(file.text, "@triton.jit");
}

std::vector<std::string> names_where(const std::vector<SourceFile>& files, bool (*holds)(const SourceFile&)) {
  std::vector<std::string> names;
  for (const SourceFile& file : files) {
    if (holds(file)) names.push_back(file.name);
  }
  return names;
}

/// Each row counts the same, however long its call is.
std::map<std::string, double> shares_by_file(const ProfileRun& run) {
  std::map<std::string, double> shares;
  for (const Profile& profile : run.profiles) {
    for (const ProfiledOp& entry : profile.ops) {
      if (!entry.op.source.file.empty())
        shares[entry.op.source.file] += entry.op.seconds / profile.whole_seconds();
    }
  }
  return shares;
}

/// The request's directory is its repository's root.
fs::path interpreter_of(const Request& request) {
  const fs::path& root = request.directory;
  const Config config = load_head_config(Git(root), request, std::nullopt);
  return inspect_interpreter(choose_own_python(request, config, root), root).executable;
}

/// A runner that cannot be reached says nothing of a candidate, which stays pending.
std::vector<Report> carry_out_together(const std::vector<Plan>& plans, Progress& progress) {
  std::vector<Task> tasks;
  std::ranges::transform(plans, std::back_inserter(tasks), &Plan::task);
  std::vector<Report> reports;
  for (Measurements& run : execute_together(tasks, progress)) {
    require_runners_reached(run);
    reports.push_back(judge({std::move(run), plans[reports.size()].policy}));
  }
  return reports;
}

/// Memory that ran out may have gone to another program, so such a plan gets a second try.
std::vector<Report> carry_out_patiently(const std::vector<Plan>& plans, Progress& progress) {
  std::vector<Report> reports = carry_out_together(plans, progress);
  for (std::size_t index = 0; index < plans.size(); ++index) {
    if (std::ranges::none_of(reports[index].rows, mentions_memory, &Row::cause)) continue;
    progress.announce("Memory ran out, so this is tried once more.");
    reports[index] = carry_out_together({plans[index]}, progress).front();
  }
  return reports;
}

}  // namespace

Subject Subject::of_workload(const Request& request, const fs::path& workload, const fs::path& file,
                             Progress& progress) {
  Subject subject;
  subject.project_ = std::make_unique<Project>(request, workload);
  subject.home_ =
      subject.project_->is_staged() ? workload.parent_path() : subject.project_->repository().root();
  subject.take_file(file, &progress);
  return subject;
}

Subject Subject::of_task(const Request& request, const fs::path& folder, const fs::path& file) {
  Subject subject;
  const StagedTask task = stage_task(folder, subject.scratch_->path(), request);
  subject.project_ = std::make_unique<Project>(task.request, task.workload, Project::Staging::whole_folder);
  subject.home_ = folder;
  subject.head_only_[subject.project_->workload()] = task.kernels_workload;
  subject.take_file(file, nullptr);
  return subject;
}

Subject Subject::of_text(const Request& request, const std::string& name, const std::string& text) {
  Subject subject;
  const fs::path workload = subject.scratch_->path() / "written" / name;
  write_file(workload, text);
  subject.project_ = std::make_unique<Project>(request, workload, Project::Staging::whole_folder);
  subject.file_ = name;
  subject.original_ = text;
  return subject;
}

std::vector<SourceFile> Subject::sources() const {
  const fs::path& root = project_->repository().root();
  const fs::path workload = project_->workload();
  std::set<std::string> names;
  for (const std::string& name : sources_beside(root / workload)) names.insert(workload.parent_path() / name);
  if (is_task()) {
    for (const std::string& name : list_files(root)) names.insert(name);
    std::erase_if(names, [&](const std::string& name) { return name == workload || !is_task_source(name); });
  }
  for (const auto& [name, share] : profile_ ? shares_by_file(*profile_) : std::map<std::string, double>{})
    names.insert(name);
  std::vector<SourceFile> files;
  for (const std::string& name : names) {
    std::error_code error;
    const auto text = project_->has(fs::canonical(root / name, error))
                          ? read_start(root / name, largest_file_bytes + 1)
                          : std::nullopt;
    if (text && text->size() <= largest_file_bytes) files.push_back({name, redact(plain_source(*text))});
  }
  return files;
}

Rewritable Subject::rewritable() const {
  return {file_, file_ == project_->workload(), file_.ends_with(".py") ? &parser() : nullptr};
}

PythonParser& Subject::parser() const {
  if (!parser_) parser_ = std::make_unique<PythonParser>(interpreter_of(project_->request()));
  return *parser_;
}

bool Subject::has_own_reference() const {
  if (is_task()) return true;
  const std::string workload =
      read_start(project_->repository().root() / project_->workload(), largest_file_bytes).value_or("");
  // In a KernelBench problem, the reference is always `Model`.
  if (!mentions(workload, "ModelNew")) return false;
  const std::set<std::string> defined = parser().outline(plain_source(workload)).definitions();
  return defined.contains("Model") && defined.contains("ModelNew");
}

std::string Subject::fingerprint() const {
  const Git& repository = project_->repository();
  std::set<std::string> digests;
  for (const std::string& name :
       list_working_files(repository, {"--cached", "--others", "--exclude-standard"})) {
    if (name != file_ && (is_source_file(name) || std::ranges::count(config_file_names, name) > 0))
      digests.insert(name +
                     hash_text(read_start(repository.root() / name, largest_source_bytes).value_or("")));
  }
  return hash_text(fmt::format("{}", fmt::join(digests, "\n")));
}

std::vector<SourceFile> Subject::other_sources() const {
  std::vector<SourceFile> files = sources();
  std::erase_if(files,
                [&](const SourceFile& each) { return each.name == file_ || head_only_.contains(each.name); });
  return files;
}

std::string Subject::choose_file(Progress* progress) {
  std::vector<std::string> marked = names_where(sources(), is_marked);
  // A profile finds the files that imports from other folders lead to.
  if (marked.empty() && progress != nullptr && profile(*progress) != nullptr)
    marked = names_where(sources(), is_marked);
  if (marked.size() > 1)
    throw UsageError(
        fmt::format("Several files have markers: {}. Choose one with --file.", fmt::join(marked, ", ")));
  if (!marked.empty()) return marked.front();
  if (is_task())
    throw UsageError(
        "No file of the task has an EVOLVE block. Put [EVOLVE_START] and [EVOLVE_END] around the kernel.");
  const std::vector<SourceFile> files = sources();
  if (const auto kernels = names_where(files, has_gpu_kernel); kernels.size() == 1) return kernels.front();
  std::map<std::string, double> shares = shares_by_file(profile_.value());
  const auto longest =
      std::ranges::max_element(files, {}, [&](const SourceFile& each) { return shares[each.name]; });
  return longest != files.end() && shares[longest->name] > 0 ? longest->name : project_->workload();
}

void Subject::take_file(const fs::path& named, Progress* progress) {
  file_ = named.empty() ? choose_file(progress) : named.lexically_relative(home_).string();
  const fs::path copy = (project_->repository().root() / file_).lexically_normal();
  if (!project_->has(copy) || !fs::is_regular_file(fs::symlink_status(copy)))
    throw UsageError(fmt::format(
        "--file: {} is a link, is ignored by git, or is not among the workload's files. Name another.",
        file_));
  original_ = read_input_file(location(), largest_file_bytes);
  if (!utf8::is_valid(original_) || mentions(original_, {"\0", 1}))
    throw UsageError(
        fmt::format("{} is not text in UTF-8. Convert it, or name another file with --file.", file_));
  if (redact(original_) != original_)
    throw UsageError(
        fmt::format("{} holds one of your keys, which would be stored and sent. Take it out.", file_));
  for (const std::string_view name : {evolve, reference, user_instructions})
    block_texts(original_, name, file_);
}

const ProfileRun* Subject::profile(Progress& progress) {
  if (!profile_ && !home_.empty()) {
    Request request = project_->request();
    request.audit.reset();
    profile_ = profile_working_tree(request, {}, any_executor(), progress);
  }
  return profile_ ? &*profile_ : nullptr;
}

Plan Subject::plan_with(Care care, Rivals rivals, const Sides<std::string>& names) const {
  Request request = project_->request();
  request.audit->only_screens = care == Care::screening;
  if (care == Care::winners) {
    request.seed.reset();
    request.audit->seed.reset();
  } else {
    request.audit->times_compiled = false;
  }
  if (care == Care::screening) request.flags.scope.settings.long_run = 0;
  Plan plan = plan_verification(request, std::move(rivals), names);
  Matrix& matrix = plan.task.matrix;
  // As the lowest layer, so that any setting of the user's comes first.
  if (prefers_host_time_ && !matrix.head.scope.settings.metrics)
    matrix.base->scope.settings.metrics = matrix.head.scope.settings.metrics = {{MetricName::time}};
  Timing& timing = *plan.task.timing;
  if (care == Care::screening) timing.most_pairs = 1;
  timing.outlasts_budget = true;                       // Or a small budget would lose a large gain.
  timing.margin = bias_between_sides;                  // No smaller gain is kept.
  if (care == Care::winners) timing.is_brief = false;  // Its figure will be reported.
  return plan;
}

Report Subject::check_reference(Progress& progress) const {
  const std::string workload = project_->workload();
  Report report = carry_out_patiently(
                      {plan_with(Care::screening, {{workload, workload}}, {workload, workload})}, progress)
                      .front();
  if (const Assessment found = assess(report, std::nullopt); found.fate == Fate::rejected)
    throw UnfitReference(
        "The reference does not pass `verify` against itself, so no rewrite could. " + found.reason,
        found.log);
  return report;
}

std::vector<Report> Subject::verify(const std::vector<SourceFile>& rewrites, Care care,
                                    Progress& progress) const {
  if (!home_.empty() && read_start(location(), largest_file_bytes + 1) != original_)
    throw UsageError(fmt::format(
        "{} has changed since the job started. Restore it and resume, or start another job.", file_));
  const std::string workload = project_->workload();
  const std::string truth = is_task() ? "the task's reference" : has_own_reference() ? "Model" : file_;
  std::vector<Plan> plans;
  for (const auto& [name, source] : rewrites) {
    Rivals rivals{{workload, workload}, head_only_};
    write_file(rivals.candidate_files[file_] = scratch_->path() / fmt::format("candidate{}", plans.size()),
               source);
    plans.push_back(plan_with(care, std::move(rivals), {truth, name}));
  }
  return carry_out_patiently(plans, progress);
}

}  // namespace kernel_gate::optimize
