#include "gate/config/base_policy.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/config/scalars.hpp"
#include "gate/result/units.hpp"

namespace kernel_gate {
namespace {

using WantedMetric = RowSettings::WantedMetric;

std::string text_of(const std::optional<double>& tolerance) {
  return tolerance ? fmt::format("{}", *tolerance) : "default";
}

std::string text_of(Reaction reaction) {
  return std::string(name_of(reaction));
}

std::string text_of(const std::vector<WantedMetric>& metrics) {
  std::vector<std::string_view> names;
  for (const WantedMetric& metric : metrics) names.push_back(name_of(metric.name));
  return fmt::format("[{}]", fmt::join(names, ", "));
}

std::string seconds_text(double seconds) {
  return fmt::format("{}s", seconds);
}

std::string list_of(const std::set<std::string>& workloads) {
  constexpr std::size_t most_named = 3;
  std::vector<std::string> names(workloads.begin(), workloads.end());
  names.resize(std::min(names.size(), most_named));
  const std::size_t others = workloads.size() - names.size();
  return fmt::format("`{}`{}", fmt::join(names, "`, `"),
                     others > 0 ? fmt::format(" and {} more", others) : "");
}

}  // namespace

std::vector<std::string_view> changed_setup_keys(const Config& base, const Config& head) {
  const auto differ = [](const std::optional<Located>& one, const std::optional<Located>& another) {
    return one.value_or(Located{}).value != another.value_or(Located{}).value;
  };
  std::vector<std::string_view> keys;
  for (const auto& [key, changed] : {std::pair{"build", base.build != head.build},
                                     {"shared_modules", base.shared_modules != head.shared_modules},
                                     {"build_timeout", base.build_timeout != head.build_timeout},
                                     {"shared_files", base.shared_files != head.shared_files},
                                     {"preload", base.preload != head.preload},
                                     {"python_path", base.python_path != head.python_path},
                                     {"python", differ(base.python, head.python)},
                                     {"base_python", differ(base.side_python.base, head.side_python.base)},
                                     {"head_python", differ(base.side_python.head, head.side_python.head)}}) {
    if (changed) keys.emplace_back(key);
  }
  return keys;
}

BasePolicy::BasePolicy(const Config& base, const Config& head, const Config& flags)
    : base_(base), head_(head), flags_(flags) {}

Cell BasePolicy::floor_for(const Configuration& row, const std::string& base_path, const Scope& flags,
                           const std::optional<Suite>& suite) const {
  Configuration at_base = row;
  // A new file of a suite that base gates is held to that suite's settings.
  at_base.workload = base_path.empty() && row.is_of_suite() ? row.workload : base_path;
  const WorkloadEntry* entry = find_entry(base_, at_base, suite);
  // A workload that base does not gate may bring its own settings, but not change those of the top level.
  if (entry == nullptr && (base_path.empty() || !base_.workloads.empty()))
    entry = find_entry(head_, row, suite);
  const WorkloadEntry unlisted;
  return settle(at_base, entry != nullptr ? *entry : unlisted, base_.scope, flags, Precedence::file);
}

void BasePolicy::enforce(Cell& cell, const std::string& base_path) {
  const std::string& workload = cell.configuration.workload;
  const Cell floor = floor_for(cell.configuration, base_path, flags_.scope, cell.suite);
  const auto is_new = [&](const std::string& timer) { return std::ranges::count(floor.timers, timer) == 0; };
  if (cell.suite && std::ranges::any_of(cell.timers, is_new))
    overruled_["This change adds `timers`, which decide what is a row. Review that edit"].insert(workload);
  for (const std::string& timer : floor.timers) {
    if (std::ranges::count(cell.timers, timer) == 0) cell.timers.push_back(timer);
  }
  hold_settings(cell.settings, floor.settings, workload);
  note_looser_defaults(cell, base_path);
  if (cell.harness != floor.harness) {
    const auto text = [](Harness harness) { return harness == Harness::own ? "own" : "head"; };
    overrule(flags_.scope.harness.has_value(), "harness", text(cell.harness), text(floor.harness), workload);
    cell.harness = floor.harness;
  }
  if (!floor.arguments.empty() && cell.arguments != floor.arguments) {
    overruled_[fmt::format(
                   "This change edits case `{}`, whose arguments keep base's values until it is merged",
                   cell.configuration.case_name.value_or(""))]
        .insert(workload);
    cell.arguments = with_earlier_values(cell.arguments, floor.arguments);
  }
  if (cell.needs != floor.needs) {
    overruled_["This change edits `requires`, but base's holds until it is merged"].insert(workload);
    cell.needs = floor.needs;
  }
  if (!cell.paths.empty() &&
      !std::ranges::equal(cell.paths, floor.paths, {}, &Located::value, &Located::value)) {
    overruled_["This change asks for other `paths`, which skip nothing until it is merged"].insert(workload);
    cell.paths.clear();
  }
}

void BasePolicy::enforce(MeasuredRow& row, const std::string& base_path) {
  const RowSettings floor = floor_for(row.configuration, base_path, {}).settings;
  RowSettings saved = floor;
  saved.outputs = row.on_changed_outputs;
  saved.already_broken = row.on_already_broken;
  saved.memory = row.on_more_memory;
  if (!row.memory.empty()) saved.memory_band = row.memory.front().band;
  hold_settings(saved, floor, row.configuration.workload);
  row.on_more_memory = saved.memory;
  for (PeakMemory& peak : row.memory) peak.band = saved.memory_band;
  row.on_changed_outputs = saved.outputs;
  row.on_already_broken = saved.already_broken;
  for (Readings& metric : row.metrics) {
    // What base leaves open, the run's own flags may have filled in.
    const Thresholds& used = metric.thresholds;
    Scope flags;
    flags.settings.thresholds = {used.band, used.block_above, used.probability};
    for (const WantedMetric& wanted : floor_for(row.configuration, base_path, flags).settings.metrics) {
      if (wanted.name == metric.name)
        hold_thresholds(metric.thresholds, wanted.thresholds, row.configuration.workload);
    }
  }
}

void BasePolicy::hold_thresholds(Thresholds& asked, const Thresholds& floor, const std::string& workload) {
  const ThresholdLayer& flags = flags_.scope.settings.thresholds;
  if (asked.band > floor.band)
    overrule(flags.band.has_value(), "band", format_percent(asked.band), format_percent(floor.band),
             workload);
  if (asked.block_above > floor.block_above && (flags.block_above || asked.block_above > asked.band)) {
    overrule(flags.block_above.has_value(), "block_above", format_percent(asked.block_above),
             format_percent(floor.block_above), workload);
  }
  // Either way is looser: a higher one blocks later, and a lower one passes sooner.
  if (asked.probability != floor.probability) {
    overrule(flags.probability.has_value(), "probability", fmt::format("{}", asked.probability),
             fmt::format("{}", floor.probability), workload);
  }
  asked = {std::min(asked.band, floor.band), std::min(asked.block_above, floor.block_above),
           floor.probability};
}

void BasePolicy::hold_settings(RowSettings& asked, const RowSettings& floor, const std::string& workload) {
  const std::string asked_metrics = text_of(asked.metrics);
  for (const WantedMetric& wanted : floor.metrics) {
    const auto same = std::ranges::find(asked.metrics, wanted.name, &WantedMetric::name);
    if (same != asked.metrics.end()) {
      hold_thresholds(same->thresholds, wanted.thresholds, workload);
    } else {
      overrule(false, "metrics", asked_metrics, text_of(floor.metrics), workload);
      asked.metrics.insert(wanted.name == MetricName::time ? asked.metrics.end() : asked.metrics.begin(),
                           wanted);
    }
  }
  const auto hold = [&](std::string_view key, auto member, bool is_looser, const auto& text) {
    if (!is_looser) return;
    const SettingsLayer& flags = flags_.scope.settings;
    const bool by_flags = (key == "timeout" && flags.timeout) || (key == "min_pairs" && flags.min_pairs) ||
                          (key == "long_run" && flags.long_run);
    overrule(by_flags, key, text(asked.*member), text(floor.*member), workload);
    asked.*member = floor.*member;
  };
  const auto plain = [](const auto& value) { return text_of(value); };
  // The default depends on the outputs, so only two numbers can be compared.
  const auto is_wider = [](const auto& one, const auto& other) {
    return one != 0.0 && (one && other ? one > other : one != other);
  };
  hold("outputs", &RowSettings::outputs, asked.outputs > floor.outputs, plain);
  hold("already_broken", &RowSettings::already_broken, asked.already_broken > floor.already_broken, plain);
  hold("memory", &RowSettings::memory, asked.memory > floor.memory, plain);
  hold("memory_band", &RowSettings::memory_band, asked.memory_band > floor.memory_band, format_percent);
  hold("rtol", &RowSettings::rtol, is_wider(asked.rtol, floor.rtol), plain);
  hold("atol", &RowSettings::atol, is_wider(asked.atol, floor.atol), plain);
  // A shorter one could break base alone, which only warns.
  hold("timeout", &RowSettings::timeout, asked.timeout < floor.timeout, seconds_text);
  hold("min_pairs", &RowSettings::min_pairs, asked.min_pairs < floor.min_pairs,
       [](std::size_t pairs) { return std::to_string(pairs); });
  hold("long_run", &RowSettings::long_run, asked.long_run < floor.long_run, seconds_text);
  hold("cold_l2", &RowSettings::cold_l2, asked.cold_l2 != floor.cold_l2,
       [](bool on) { return fmt::format("{}", on); });
  hold("device_timer", &RowSettings::device_timer, asked.device_timer != floor.device_timer,
       [](Clock clock) { return std::string(name_of(clock)); });
}

void BasePolicy::note_looser_defaults(const Cell& cell, const std::string& base_path) {
  if (!flags_.scope.settings.sets_limit()) return;
  const double by_default =
      floor_for(cell.configuration, base_path, {}).settings.metrics.front().thresholds.block_above;
  const double used = cell.settings.metrics.front().thresholds.block_above;
  if (used <= by_default) return;
  notes_.insert(
      fmt::format("Base's configuration sets no limit, so the step's {} holds instead of the default {}.",
                  format_percent(used), format_percent(by_default)));
}

std::optional<double> BasePolicy::budget(std::size_t rows) {
  const auto asked = flags_.budget ? flags_.budget : head_.budget;
  if (!asked || (flags_.budget && !base_.budget)) return asked ? asked : base_.budget;
  const double least_default =
      std::max(least_default_budget_seconds, default_budget_seconds_a_row * static_cast<double>(rows));
  if (*asked >= base_.budget.value_or(least_default)) return asked;
  overrule(flags_.budget.has_value(), "budget", seconds_text(*asked),
           base_.budget ? seconds_text(*base_.budget) : "default", "");
  return base_.budget;
}

int BasePolicy::parallel() {
  const int asked = flags_.parallel.value_or(head_.parallel.value_or(default_parallel_pairs));
  const int most = base_.parallel.value_or(flags_.parallel.value_or(default_parallel_pairs));
  if (asked <= most) return asked;
  overrule(flags_.parallel.has_value(), "parallel", std::to_string(asked), std::to_string(most), "");
  return most;
}

bool BasePolicy::strict() {
  const bool asked = flags_.strict.value_or(head_.strict.value_or(false));
  if (asked || !base_.strict.value_or(false)) return asked;
  overrule(false, "strict", "false", "true", "");
  return true;
}

void BasePolicy::overrule(bool by_flags, std::string_view key, const std::string& asked,
                          const std::string& kept, const std::string& workload) {
  std::set<std::string>& workloads = overruled_[fmt::format(
      "{} for `{}: {}`, but base's `{}` holds{}", by_flags ? "The step asks" : "This change asks", key, asked,
      kept, by_flags ? "" : " until it is merged")];
  if (!workload.empty()) workloads.insert(workload);
}

void BasePolicy::report_to(RunFacts& run) const {
  for (const auto& [sentence, workloads] : overruled_)
    run.warn(workloads.empty() ? sentence + "." : fmt::format("{} ({}).", sentence, list_of(workloads)));
  if (const auto keys = changed_setup_keys(base_, head_); !keys.empty()) {
    run.warn(fmt::format("This change edits `{}`, which decides what code a side runs. Review that edit.",
                         fmt::join(keys, "`, `")));
  }
  if (head_.accept_label != base_.accept_label)
    run.warn("This change edits `accept_label`, but base's holds until it is merged.");
  if (!std::ranges::equal(head_.runners, base_.runners, {}, spell_out, spell_out))
    run.notes.emplace_back("This change edits `runners`, but base's hold until it is merged.");
  run.notes.insert(run.notes.end(), notes_.begin(), notes_.end());
}

}  // namespace kernel_gate
