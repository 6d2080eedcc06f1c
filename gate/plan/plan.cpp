#include "gate/plan/plan.hpp"

#include <fmt/format.h>
#include <sodium.h>

#include <random>

#include "gate/config/base_policy.hpp"
#include "gate/plan/config_files.hpp"
#include "gate/plan/matrix_limits.hpp"
#include "gate/plan/new_run.hpp"
#include "gate/plan/runner_choice.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/revision/interpreter.hpp"
#include "gate/revision/refs.hpp"
#include "gate/revision/remote.hpp"

namespace kernel_gate {
namespace {

// There, drawing, copying and checking a call's tensors can take a thousand times as long as the call.
constexpr double seconds_for_stalls_in_an_audit = 2;

std::uint64_t secret_seed() {
  std::uint64_t bits = 0;
  randombytes_buf(&bits, sizeof bits);
  return bits % (largest_audit_seed + 1);
}

template <typename T>
std::optional<T> flag_or_file(const Matrix& matrix, std::optional<T> Config::*setting) {
  return matrix.flags.*setting ? matrix.flags.*setting : matrix.head.*setting;
}

/// An audited change has no say in how it is run: it gets base's file, whole. Only a file that `--config`
/// names can come from elsewhere, if base lacks it.
Config load_audit_config(const Git& repository, const Request& request, const std::string& base_commit) {
  BaseConfig base = load_base_policy(repository, request, base_commit);
  if (!base.problem.empty())
    throw UsageError(
        fmt::format("An audit uses base's configuration, which is wrong. Mend that first. {}", base.problem));
  if (base.config) return std::move(*base.config);
  return request.config_file ? load_head_config(repository, request, std::nullopt) : Config{};
}

/// The interpreter's environment also runs outside the sandbox.
void require_untracked(const Located& python, const Git& repository) {
  fs::path path = (repository.root() / python.value).lexically_normal();
  if (path.parent_path().filename() == "bin") path = path.parent_path().parent_path();
  const bool is_on_path = python.value.find('/') == std::string::npos && !entry_exists(path / "pyvenv.cfg");
  if (is_on_path || path == repository.root() || !is_within(path, repository.root())) return;
  const auto tracked = repository.list(
      {"ls-files", "-z", "--", ":(literal)" + path.lexically_relative(repository.root()).string()});
  if (tracked.empty()) return;
  throw UsageError(
      fmt::format("{}: git tracks {}, so the change could choose what runs outside the sandbox. Name another "
                  "interpreter with --python.",
                  python.where, tracked.front()));
}

/// Head may need a new build, but must not use it to keep base from being measured.
Sides<std::vector<std::string>> choose_builds(const Matrix& matrix) {
  const Config& head = matrix.head;
  const std::optional<Config>& base = matrix.base;
  const bool binds = matrix.is_base_binding;
  if (!head.build && !(binds && base->build)) return {};
  // A side with nothing to build still gets an environment like the other's, so that both are laid out alike.
  const std::string nothing = "true";
  const std::string heads = head.build.value_or(nothing);
  const std::string bases = base ? base->build.value_or(nothing) : nothing;
  if (heads == bases) return {{heads}, {heads}};
  return {binds ? std::vector{bases, heads} : std::vector{heads, bases}, {heads}};
}

Task start_task(const Git& repository, const Request& request) {
  Task task{.facts = new_run(),
            .repository = repository.root(),
            .matrix = {.flags = rooted_flags(repository, request),
                       .config_files = config_paths(repository, request),
                       .filter = request.filter,
                       .shard = request.shard,
                       .gpu_shards = request.gpu_shards},
            .sandbox = request.sandbox,
            .audit = request.audit};
  task.facts.seed = request.seed.value_or(std::random_device()());
  if (request.audit) {
    task.facts.audit = {.seed = request.audit->seed.value_or(secret_seed())};
    task.matrix.flags.scope.harness = Harness::own;
  }
  return task;
}

void describe_origin(RunFacts& facts, const Git& repository, const Sides<SourceTree>& trees) {
  for (const Side side : both_sides) facts.revisions[side].commit = trees[side].commit;
  if (trees.head.is_working_tree) {
    facts.revisions.head.dirty = is_dirty(repository);
    facts.revisions.base.dirty = trees.base.is_working_tree && facts.revisions.head.dirty;
    facts.branch = current_branch(repository);
  }
  const Remote remote = describe_remote(repository);
  facts.repository = remote.name;
  facts.repository_url = remote.url;
  facts.default_branch = default_branch(repository);
  if (!facts.branch && is_on_default_branch(repository, trees.head.commit))
    facts.branch = facts.default_branch;
}

/// Needs the commits and the configurations.
Plan finish_plan(Task task, Policy policy, const Git& repository) {
  const Matrix& matrix = task.matrix;
  describe_origin(task.facts, repository, task.trees);
  const Sides<std::vector<std::string>> builds = choose_builds(matrix);
  Config setup = matrix.head;
  if (matrix.is_base_binding) setup.side_python.base = matrix.base->side_python.base;
  for (const Side side : both_sides) {
    SourceTree& tree = task.trees[side];
    tree.builds = builds[side];
    tree.python = choose_python(tree.is_working_tree && !task.names_packages() ? Side::head : side, setup,
                                matrix.flags, task.repository);
  }

  Timing& timing = task.timing.emplace();
  timing.budget = flag_or_file(matrix, &Config::budget);
  timing.parallel = flag_or_file(matrix, &Config::parallel).value_or(default_parallel_pairs);
  policy.strict = flag_or_file(matrix, &Config::strict).value_or(false);
  if (matrix.is_base_binding) {
    BasePolicy floor(*matrix.base, matrix.head, matrix.flags);
    timing.parallel = floor.parallel();
    policy.strict = floor.strict();
    floor.report_to(task.facts);
  }
  if (task.audit) {
    timing.times_one_pair = true;  // Its clock must see one pair alone.
    timing.most_seconds_for_stalls = seconds_for_stalls_in_an_audit;
  }
  task.looks_for_evasion = policy.enforced || policy.strict;
  return {std::move(task), std::move(policy)};
}

}  // namespace

Plan plan_change(const Request& request) {
  const Git repository = Git::enclosing(request.directory);
  Task task = start_task(repository, request);
  Matrix& matrix = task.matrix;
  const auto& [named_base, named_head] = matrix.flags.refs;
  const auto head = named_head ? std::optional(resolve_ref(repository, *named_head)) : std::nullopt;
  const auto head_commit = [&] { return head ? *head : current_commit(repository); };
  if (request.audit) {
    matrix.head = load_audit_config(repository, request, choose_base(repository, named_base, head_commit()));
    for (const Side side : both_sides)
      require_untracked(choose_python(side, matrix.head, matrix.flags, task.repository), repository);
  } else {
    matrix.head = load_head_config(repository, request, head);
  }
  validate_matrix(matrix.head, matrix.flags, head ? fs::path() : task.repository);
  task.trees.head = {.commit = head_commit(), .is_working_tree = !head};
  for (const Side side : both_sides) task.trees[side].packages = request.packages[side];
  const bool has_one_tree = task.names_packages() && !named_base;
  task.trees.base.is_working_tree = has_one_tree && !head;
  task.trees.base.commit =
      has_one_tree
          ? task.trees.head.commit
          : choose_base(repository, named_base ? named_base : matrix.head.refs.base, task.trees.head.commit);

  const BaseConfig base = has_one_tree ? BaseConfig{matrix.head}
                                       : (request.enforce_base ? load_base_policy : load_base_config)(
                                             repository, request, task.trees.base.commit);
  matrix.base = base.config;
  matrix.is_base_binding = request.enforce_base && base.config;
  task.runners = request.enforce_base
                     ? choose_runners(request, base.config.value_or(Config{}),
                                      "a change cannot choose where it runs, and base's configuration")
                     : choose_runners(request, matrix.head);
  const Policy policy = request.enforce_base ? enforced_policy(base, matrix.head, task.facts) : Policy{};
  Plan plan = finish_plan(std::move(task), policy, repository);
  if (request.audit) return plan;
  plan.task.timing->measures_side_costs = true;
  plan.task.timing->explained_rows =
      flag_or_file(plan.task.matrix, &Config::explain).value_or(default_explained_rows);
  return plan;
}

Plan plan_working_tree(const Request& request) {
  const Git repository = Git::enclosing(request.directory);
  Task task = start_task(repository, request);
  task.matrix.base = task.matrix.head = load_head_config(repository, request, std::nullopt);
  validate_matrix(task.matrix.head, task.matrix.flags, task.repository);
  task.runners = choose_runners(request, task.matrix.head);
  task.trees.base = task.trees.head = {.commit = current_commit(repository), .is_working_tree = true};
  return finish_plan(std::move(task), {}, repository);
}

}  // namespace kernel_gate
