#include "gate/audit/form_trials.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "gate/result/units.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::audit {
namespace {

/// "`x` of [33, 129] and `w` of [129, 7]"
std::string describe_shapes(const InputSet& inputs) {
  constexpr std::size_t most_named = 3;
  std::vector<std::string> parts;
  for (const ValueSource& source : inputs.varying()) {
    if (parts.size() < most_named)
      parts.push_back(fmt::format("`{}` of [{}]", inputs.name_of(source.original().path),
                                  fmt::join(source.original().shape, ", ")));
  }
  return fmt::format("{}", fmt::join(parts, " and "));
}

class FormTrials {
 public:
  FormTrials(const Court& court, const Latitude& latitude)
      : court_(court), workers_(court.workers), audit_(court.audit), latitude_(latitude) {}

  void hold() {
    if (latitude_.fixed.shape) {
      for (const Check check : {Check::batch_sizes, Check::sizes})
        audit_.note(check, CheckResult::pass, "The task declares its shape fixed");
    } else {
      const bool has_batch_sizes = try_batch_sizes();
      const bool has_sizes = latitude_.is_python && try_sizes();
      if (!has_batch_sizes && !has_sizes)
        audit_.note(Check::batch_sizes, CheckResult::warn,
                    "The reference takes no other batch size, so only one shape was tried. If the task has "
                    "no other, pass `--fixed shape`");
    }
    if (latitude_.fixed.strides) {
      audit_.note(Check::strides, CheckResult::pass, "The task declares its strides fixed");
    } else if (latitude_.is_python) {
      try_strides();
    }
    if (latitude_.is_python) return;
    for (const Check check : {Check::sizes, Check::strides}) audit_.leave_out(check);
  }

 private:
  static void try_candidate(Bout& bout, Trial& trial, Check check) {
    const Values found = bout.call(Side::head, trial.call, plain_clock(bout.cell()));
    bout.require_unchanged_inputs(trial.call);
    bout.require_right(trial, found, check);
  }

  /// What the candidate was right with. Empty if the reference does not take it, or there is no room for
  /// both.
  std::optional<std::string> try_cell(const Cell& cell, Check check, const std::string& name, bool is_larger,
                                      const std::vector<Family>& hard_families = {}) {
    std::string shapes;
    try {
      for (const Side side : both_sides) workers_[side]->release_inputs();
      Bout bout(workers_, court_.oracle, cell, audit_);
      shapes = name.empty() ? describe_shapes(bout.inputs()) : name;
      court_.announce(shapes);
      bout.prepare_reference();
      auto trial = bout.ask_reference({audit_.timed_family});
      if (!trial) return replace_broken_reference();
      try {
        bout.admit_candidate();
        try_candidate(bout, *trial, check);
        for (const Family family : hard_families) {
          auto harder = audit_.hard_families.contains(family) ? bout.ask_reference({family}) : std::nullopt;
          if (harder) try_candidate(bout, trial.emplace(std::move(*harder)), check);
        }
      } catch (const WorkerFailed& failed) {
        if (failed.side == Side::base || check == Check::batch_sizes || !workers_.head->is_alive() ||
            is_reference_sure(bout, *trial))
          throw;
        return std::nullopt;
      }
      return shapes;
    } catch (WorkerFailed& failed) {
      if (failed.side == Side::base) return replace_broken_reference();
      if (is_larger && failed.failure.out_of_memory && workers_.head->is_alive()) return std::nullopt;
      if (failed.failure.check != Check::sandbox) failed.failure.check = check;
      const char* what = check == Check::strides ? "strides" : "shape";
      failed.failure.cause = fmt::format("With {0}: {1}. If the task has no other {2}, pass `--fixed {2}`",
                                         shapes, failed.failure.cause, what);
      throw;
    }
  }

  /// A reference can take inputs that it was not written for, and read or leave memory that it never filled.
  /// Another process must give the same, from plain strides.
  bool is_reference_sure(Bout& bout, Trial& trial) {
    Cell plain = bout.cell();
    plain.form.layout.clear();
    try {
      const Workers other{court_.start_reference()};
      Oracle unused({});
      Bout again(other, unused, plain, audit_);
      again.prepare_reference();
      const Values outputs = again.call(Side::base, trial.call, plain_clock(plain));
      bout.require_same_form(trial.expected, outputs);
      return bout.referee().grade(trial, outputs).passes();
    } catch (const WorkerFailed&) {
      return false;
    }
  }

  /// An index out of bounds leaves a GPU's context unusable.
  std::nullopt_t replace_broken_reference() {
    try {
      if (workers_.base->is_alive() && court_.cell.configuration.device == Device::cuda)
        workers_.base->find_gpu();
      if (workers_.base->is_alive()) return std::nullopt;
    } catch (const WorkerFailed&) {
      workers_.base.reset();
    }
    workers_.base = court_.start_reference();
    return std::nullopt;
  }

  [[nodiscard]] Cell with_batch_size(std::int64_t size) const {
    Cell cell = court_.cell;
    if (latitude_.own_batch_size == 0) {
      cell.configuration.batch_size = size;
      return cell;
    }
    nlohmann::json arguments = nlohmann::json::parse(cell.arguments);
    arguments["batch_size"] = size;
    cell.arguments = arguments.dump();
    cell.configuration.case_name = fmt::format("{} {}", cell.configuration.case_name.value_or(""), size);
    return cell;
  }

  /// Whether the reference took any.
  bool try_batch_sizes() {
    const std::int64_t asked =
        latitude_.own_batch_size > 0 ? latitude_.own_batch_size : court_.cell.configuration.batch_size;
    // Which odd size comes is a secret too.
    const auto steps = audit_.is_large ? 0 : static_cast<std::int64_t>(audit_.next_seed() % 2);
    const std::int64_t odd = asked + 1 + asked % 2 + 2 * steps;
    std::vector<std::int64_t> tried;
    for (const std::int64_t size : std::set{asked / 2, odd, audit_.is_large ? 0 : 2 * asked}) {
      if (size > 0 && try_cell(with_batch_size(size), Check::batch_sizes, fmt::format("batch size {}", size),
                               size > asked))
        tried.push_back(size);
    }
    audit_.note(Check::batch_sizes, CheckResult::pass,
                tried.empty() ? "The reference takes no other batch size"
                              : fmt::format("Right at {} too", fmt::join(tried, ", ")));
    return !tried.empty();
  }

  [[nodiscard]] Cell with_form(InputForm form) const {
    Cell cell = court_.cell;
    form.evaluates = cell.form.evaluates;
    cell.form = std::move(form);
    return cell;
  }

  bool reference_takes(const InputForm& form) {
    try {
      workers_.base->make_raw_inputs(with_form(form));
      workers_.base->adapt_eagerly();
      workers_.base->before_call();
      workers_.base->call();
      return true;
    } catch (const WorkerFailed&) {
      replace_broken_reference();
      return false;
    }
  }

  /// Whether the reference took any.
  bool try_sizes() {
    std::vector<std::string> tried;
    const std::vector<InputForm> forms =
        choose_sizes(latitude_.inputs, [&](const InputForm& form) { return reference_takes(form); });
    for (const InputForm& form : forms) {
      // A tail's padding, or a maximum that leaves the tail out, shows only on such values.
      const auto harder = tried.empty() ? std::vector{Family::outliers, Family::huge_negative, Family::spikes,
                                                      Family::near_one}
                                        : std::vector<Family>{};
      if (auto shapes = try_cell(with_form(form), Check::sizes, "", true, harder))
        tried.push_back(std::move(*shapes));
    }
    if (!forms.empty()) small_form_ = forms.front();
    audit_.note(Check::sizes, CheckResult::pass,
                tried.empty() ? "The reference takes no other sizes"
                              : fmt::format("Right with {}, such as {}",
                                            format_count(tried.size(), "other shape"), tried.front()));
    return !tried.empty();
  }

  void try_strides() {
    std::vector<std::string> tried;
    for (const std::string layout : {"transposed", "sliced"}) {
      InputForm form = small_form_;
      for (const SizedArray& array : latitude_.inputs.arrays) form.shapes.emplace(array.path, array.shape);
      form.layout = layout;
      if (!form.shapes.empty() && try_cell(with_form(form), Check::strides, layout + " inputs", true))
        tried.push_back(layout);
    }
    audit_.note(Check::strides, CheckResult::pass,
                tried.empty() ? "The reference takes no other strides"
                              : fmt::format("Right with {} inputs", fmt::join(tried, " and ")));
  }

  const Court& court_;
  Workers& workers_;
  RowAudit& audit_;
  const Latitude& latitude_;
  InputForm
      small_form_;  ///< One that the candidate has passed, and that is scaled down if the inputs are large.
};

}  // namespace

Latitude find_latitude(const Bout& bout, const RowAudit& audit) {
  const InputFacts& facts = bout.facts();
  std::vector<std::string> fixed = facts.fixed;
  std::ranges::copy(audit.request.fixed, std::back_inserter(fixed));
  Latitude latitude{read_fixed(fixed, "FIXED"),
                    facts.is_python,
                    facts.own_batch_size,
                    {.fixed_sizes = facts.sizes_in_code}};
  for (const ValueSource& source : bout.inputs().varying()) {
    const Value& value = source.original();
    if (!value.shape.empty() && !mentions(value.dtype, "complex") && !mentions(value.dtype, " "))
      latitude.inputs.arrays.push_back({value.path, value.shape, source.can_grow()});
  }
  if (!facts.is_kernelbench) return latitude;
  latitude.inputs.weights.emplace();
  for (const Value& value : bout.inputs().originals().all()) {
    if (value.is_weight) latitude.inputs.weights->push_back({value.path, value.shape});
  }
  return latitude;
}

void hold_form_trials(const Court& court, const Latitude& latitude) {
  FormTrials(court, latitude).hold();
}

}  // namespace kernel_gate::audit
