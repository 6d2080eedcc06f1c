#include "gate/config/matrix.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "gate/result/usage_error.hpp"
#include "gate/system/files.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

/// From the weakest to the strongest.
using Scopes = std::array<const Scope*, 3>;

Scopes scopes_of(const WorkloadEntry& workload, const Scope& file, const Scope& flags,
                 Precedence precedence) {
  return precedence == Precedence::flags ? Scopes{&file, &workload.scope, &flags}
                                         : Scopes{&flags, &file, &workload.scope};
}

Axes effective_axes(const WorkloadEntry& workload, const Scopes& scopes) {
  Axes axes{.cases = {Case{}},
            .runtimes = {{default_runtime, "the default runtime"}},
            .dtypes = {"float32"},
            .batch_sizes = {1},
            .threads = {1},
            .device = Device::automatic};
  const auto take = [](auto& axis, const auto& values) {
    if (!values.empty()) axis = values;
  };
  for (const Scope* scope : scopes) {
    take(axes.threads, scope->axes.threads);
    if (scope->axes.device) axes.device = scope->axes.device;
    if (workload.suite) continue;  // It has a sweep of its own.
    take(axes.cases, scope->axes.cases);
    take(axes.runtimes, scope->axes.runtimes);
    take(axes.dtypes, scope->axes.dtypes);
    take(axes.batch_sizes, scope->axes.batch_sizes);
  }
  if (workload.suite && !workload.suite->variant().empty()) axes.cases = {{workload.suite->variant()}};
  return axes;
}

double count_cells(const Axes& axes) {
  double cells = 1;
  for (const std::size_t size : {axes.cases.size(), axes.runtimes.size(), axes.dtypes.size(),
                                 axes.batch_sizes.size(), axes.threads.size()}) {
    cells *= static_cast<double>(size);
  }
  return cells;
}

bool is_invoked(const Configuration& row) {
  return std::ranges::any_of(all_runtimes(), [&](const RuntimeTraits& runtime) {
    return runtime.name == row.runtime && runtime.invokes();
  });
}

/// An executable's rows are named CASE/BENCHMARK, where a benchmark's name may have further parts. A
/// suite's start with the test or the function.
bool belongs_to_case(const Configuration& row, const std::optional<std::string>& name) {
  if (row.case_name == name) return true;
  if (!name || !row.case_name || !row.case_name->starts_with(*name)) return false;
  const char next = row.case_name->at(name->size());
  return row.is_of_suite() ? mentions(" [:", {&next, 1}) : is_invoked(row) && next == '/';
}

bool matches(const Axes& when, const Configuration& row) {
  const auto allows = [](const auto& values, const auto& value, auto projection) {
    return values.empty() || std::ranges::find(values, value, projection) != values.end();
  };
  const auto names_case = [&](const Case& named) { return belongs_to_case(row, named.name); };
  if (row.is_of_suite() && (!when.dtypes.empty() || !when.batch_sizes.empty())) return false;
  return (when.cases.empty() || std::ranges::any_of(when.cases, names_case)) &&
         allows(when.runtimes, row.runtime, &Located::value) &&
         allows(when.dtypes, row.dtype, std::identity()) &&
         allows(when.batch_sizes, row.batch_size, std::identity()) &&
         allows(when.threads, row.threads, std::identity()) &&
         (when.device.value_or(Device::automatic) == Device::automatic || when.device == row.device);
}

void apply_scopes(Cell& cell, const Scopes& scopes, Precedence precedence) {
  std::vector<const SettingsLayer*> layers;
  for (const Scope* scope : scopes) {
    cell.harness = scope->harness.value_or(cell.harness);
    cell.needs = scope->needs.value_or(cell.needs);
    if (!scope->paths.empty()) cell.paths = scope->paths;
    cell.timers.insert(cell.timers.end(), scope->timers.begin(), scope->timers.end());
    layers.push_back(&scope->settings);
    for (const Override& entry : scope->overrides) {
      if (matches(entry.when, cell.configuration)) layers.push_back(&entry.settings);
    }
  }
  // A file that sets either limit has set both, since each follows from the other.
  SettingsLayer weakest = *layers.front();
  if (precedence == Precedence::file &&
      std::any_of(layers.begin() + 1, layers.end(), std::mem_fn(&SettingsLayer::sets_limit)))
    weakest.thresholds.band = weakest.thresholds.block_above = std::nullopt;
  layers.front() = &weakest;
  cell.settings = resolve_settings(layers, cell.configuration.device);
}

/// Replaces each cell by one copy for each value.
template <typename Value, typename Set>
void multiply(std::vector<Cell>& cells, const std::vector<Value>& values, Set set) {
  std::vector<Cell> product;
  for (const Cell& cell : cells) {
    for (const Value& value : values) set(product.emplace_back(cell), value);
  }
  cells = std::move(product);
}

/// Those that were asked for and can open the file. If none can, a file that is not Python gets its usual
/// one.
std::vector<std::string> runtimes_for(const WorkloadEntry& workload, const std::vector<Located>& asked) {
  if (workload.suite) return {workload.suite->is_pytest ? pytest_runtime : script_runtime};
  const Located& path = workload.path;
  std::vector<std::string> runtimes;
  for (const Located& runtime : asked) {
    if (traits_of(runtime.value).opens(path.value)) runtimes.push_back(runtime.value);
  }
  if (!runtimes.empty()) return runtimes;
  const RuntimeTraits* usual = usual_runtime_of(path.value);
  if (usual == nullptr) {
    throw UsageError(
        fmt::format("{}: {} is no .py, .cu, .cpp, .onnx, .pt, .pth or .pt2 file. If it is an executable, set "
                    "`runtimes: command`.",
                    path.where, path.value));
  }
  return {usual->name == default_runtime ? asked.front().value : std::string(usual->name)};
}

/// A workload's own device is a need, not a preference, and so is its runtime's: flags cannot move it to the
/// CPU.
void choose_device(Cell& cell, Device asked, Device declared, const std::function<bool()>& has_gpu) {
  const RuntimeTraits& runtime = traits_of(cell.configuration.runtime);
  Device device = asked == Device::automatic ? declared : asked;
  if (device == Device::cpu && declared == Device::cuda) {
    cell.refusal = "It declares `device: cuda`, and this run is limited to the CPU";
    device = Device::cuda;
  } else if (device == Device::cpu && runtime.device == Device::cuda) {
    cell.refusal = fmt::format("`{}` needs a GPU, and this row is on the CPU", runtime.name);
  }
  if (device == Device::automatic) device = runtime.device;
  cell.needs_gpu = device == Device::cuda;
  if (device == Device::automatic) device = has_gpu() ? Device::cuda : Device::cpu;
  cell.configuration.device = device;
}

std::vector<Cell> expand_workload(const WorkloadEntry& workload, const Scopes& scopes,
                                  const std::function<bool()>& has_gpu) {
  const Axes axes = effective_axes(workload, scopes);
  std::vector<Cell> cells{{.configuration = {.workload = workload.path.value},
                           .workload_where = workload.path.where,
                           .suite = workload.suite}};
  multiply(cells, axes.cases, [](Cell& cell, const Case& value) {
    cell.configuration.case_name = value.name;
    cell.arguments = value.arguments;
  });
  multiply(cells, runtimes_for(workload, axes.runtimes), [&](Cell& cell, const std::string& value) {
    cell.configuration.runtime = value;
    choose_device(cell, *axes.device, workload.scope.axes.device.value_or(Device::automatic), has_gpu);
    if (!workload.suite && !traits_of(value).opens(workload.path.value))
      cell.refusal = fmt::format("`{}` takes only {} files", value, traits_of(value).suffixes);
  });
  multiply(cells, axes.dtypes,
           [](Cell& cell, const std::string& value) { cell.configuration.dtype = value; });
  multiply(cells, axes.batch_sizes,
           [](Cell& cell, std::int64_t value) { cell.configuration.batch_size = value; });
  multiply(cells, axes.threads, [](Cell& cell, int value) { cell.configuration.threads = value; });
  return cells;
}

}  // namespace

bool WorkloadEntry::covers(const std::string& file) const {
  if (file == path.value) return true;
  if (!suite || path.value.ends_with(".py")) return false;
  if (!suite->is_pytest) {
    const std::string module = "/" + replace_all(suite->module, ".", "/");
    return ("/" + file).ends_with(module + ".py") || ("/" + file).ends_with(module + "/__main__.py");
  }
  // Without a path among its arguments, pytest looks everywhere.
  bool has_path = false;
  std::string_view before;
  for (const std::string& word : suite->arguments) {
    const bool may_be_value = std::exchange(before, word).starts_with('-');
    if (word.starts_with('-')) continue;
    fs::path target = (fs::path(suite->directory) / word.substr(0, word.find("::")) / "").lexically_normal();
    if (target == "." || is_within(file, target.parent_path())) return true;
    has_path = has_path || !may_be_value;
  }
  const std::string name = fs::path(file).filename();
  return !has_path && (name.starts_with("test_") || name.ends_with("_test.py"));
}

std::vector<WorkloadEntry> select_workloads(const Config& file, const Config& flags) {
  if (flags.workloads.empty()) return file.workloads;
  std::vector<WorkloadEntry> selected;
  for (const WorkloadEntry& named : flags.workloads) {
    std::vector<WorkloadEntry> entries;
    std::ranges::copy_if(file.workloads, std::back_inserter(entries), [&](const WorkloadEntry& entry) {
      return entry.path.value == named.path.value && (entry.suite || !named.suite);
    });
    if (named.suite) {
      const auto same = std::ranges::find(entries, named.suite, &WorkloadEntry::suite);
      const Scope scope = same != entries.end() ? same->scope
                          : entries.empty()     ? Scope{}
                                                : entries.front().scope;
      entries = {{named.path, scope, named.suite}};
    }
    if (entries.empty()) entries = {named};
    selected.insert(selected.end(), entries.begin(), entries.end());
  }
  return selected;
}

const WorkloadEntry* find_entry(const Config& config, const Configuration& row,
                                const std::optional<Suite>& suite) {
  std::vector<const WorkloadEntry*> entries;
  for (const WorkloadEntry& entry : config.workloads) {
    if (entry.suite.has_value() != row.is_of_suite() || !entry.covers(row.workload)) continue;
    entries.insert(suite && entry.suite == suite ? entries.begin() : entries.end(), &entry);
  }
  if (entries.size() <= 1 || row.is_of_suite()) return entries.empty() ? nullptr : entries.front();
  const auto has_row = [&](const WorkloadEntry* entry) {
    const auto cells = expand_matrix({*entry}, config.scope, {}, [&] { return row.device == Device::cuda; });
    return std::ranges::any_of(cells, [&](Cell cell) {
      if (belongs_to_case(row, cell.configuration.case_name) ||
          (is_invoked(row) && !cell.configuration.case_name))
        cell.configuration.case_name = row.case_name;
      cell.configuration.runner = row.runner;
      return cell.configuration.key() == row.key();
    });
  };
  const auto found = std::ranges::find_if(entries, has_row);
  return found == entries.end() ? entries.front() : *found;
}

Cell settle(const Configuration& row, const WorkloadEntry& workload, const Scope& file, const Scope& flags,
            Precedence precedence) {
  Cell cell{.configuration = row};
  const Scopes scopes = scopes_of(workload, file, flags, precedence);
  apply_scopes(cell, scopes, precedence);
  for (const Case& known : effective_axes(workload, scopes).cases) {
    if (belongs_to_case(row, known.name)) cell.arguments = known.arguments;
  }
  return cell;
}

std::vector<Cell> expand_matrix(const std::vector<WorkloadEntry>& workloads, const Scope& file,
                                const Scope& flags, const std::function<bool()>& has_gpu,
                                Precedence precedence) {
  double size = 0;
  for (const WorkloadEntry& workload : workloads) {
    size += count_cells(effective_axes(workload, scopes_of(workload, file, flags, precedence)));
    if (size > largest_matrix) {
      throw UsageError(
          fmt::format("{}: this workload brings the matrix to {} configurations, and the limit is {}. "
                      "Use fewer cases, dtypes or batch sizes.",
                      workload.path.where, size, largest_matrix));
    }
  }
  std::vector<Cell> matrix;
  std::set<std::string> keys;
  for (const WorkloadEntry& workload : workloads) {
    const Scopes scopes = scopes_of(workload, file, flags, precedence);
    for (Cell& cell : expand_workload(workload, scopes, has_gpu)) {
      apply_scopes(cell, scopes, precedence);
      if (keys.insert(cell.configuration.key()).second) matrix.push_back(std::move(cell));
    }
  }
  return matrix;
}

std::vector<std::string> runtimes_in_use(const Config& config, const Config& flags) {
  std::vector<WorkloadEntry> workloads = select_workloads(config, flags);
  if (workloads.empty()) workloads.push_back({.path = {"found.py"}});
  std::vector<std::string> runtimes;
  for (const Cell& cell : expand_matrix(workloads, config.scope, flags.scope, [] { return false; })) {
    if (std::ranges::count(runtimes, cell.configuration.runtime) == 0)
      runtimes.push_back(cell.configuration.runtime);
  }
  std::ranges::stable_partition(
      runtimes, [](const std::string& name) { return traits_of(name).device != Device::cpu; });
  return runtimes;
}

}  // namespace kernel_gate
