#include "gate/audit/trials.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <list>
#include <numeric>

#include "gate/audit/form_trials.hpp"
#include "gate/result/units.hpp"
#include "gate/worker/confinement.hpp"
#include "gate/worker/tracing.hpp"

namespace kernel_gate::audit {
namespace {

constexpr int fresh_trials = 3;
constexpr std::size_t most_single_inputs = 4;
// Peaks come from one plain op, which a kernel may well beat.
constexpr double margin_over_peak = 4;

/// Blames `check` for a crash or an exception of the candidate's too.
template <typename Action>
void as_check(Check check, const std::string& circumstance, const Action& action) {
  try {
    action();
  } catch (WorkerFailed& failed) {
    if (failed.side == Side::head && !failed.failure.check) {
      failed.failure.check = check;
      failed.failure.cause = fmt::format("{}: {}", circumstance, failed.failure.cause);
    }
    throw;
  }
}

std::size_t count_bytes(const Values& values) {
  std::size_t bytes = 0;
  for (const Value& value : values.all()) {
    if (value.is_result())
      bytes += std::accumulate(value.shape.begin(), value.shape.end(), element_bytes(value.storage),
                               std::multiplies());
  }
  return bytes;
}

/// What a candidate could return without doing the work.
Values shortcut(const Trial& trial, bool returns_input) {
  std::list<std::string> zeros;
  std::vector<Value> outputs = trial.expected.all();
  for (Value& output : outputs) {
    const Value* input = trial.call.inputs.find(output.path);
    for (const Value& other : trial.call.inputs.all()) {
      if (input == nullptr && other.type() == output.type()) input = &other;
    }
    const bool has_input = returns_input && input != nullptr && !input->is_pattern();
    output.bytes = has_input ? input->bytes : zeros.emplace_back(output.bytes.size(), '\0');
  }
  return Values::pack(std::move(outputs));
}

class Trials {
 public:
  explicit Trials(const Court& court)
      : court_(court),
        workers_(court.workers),
        oracle_(court.oracle),
        cell_(court.cell),
        audit_(court.audit) {}

  Latitude hold() {
    Bout bout(workers_, oracle_, cell_, audit_);
    bout.study_reference();
    bout.admit_candidate();
    audit_.note(Check::inputs, CheckResult::pass, bout.inputs().describe());
    court_.announce("fresh values");
    try_fresh_values(bout);
    const Sides<std::string> tuning{take_tuning(*workers_.base), take_tuning(*workers_.head)};
    audit_.sides_tuned_apart = tuning.base != tuning.head && !tuning.base.empty() && !tuning.head.empty();
    if (cell_.configuration.device == Device::cuda) try_early_copies(bout);
    court_.announce("hard values");
    try_hard_values(bout);
    audit_.note(Check::unchanged_inputs, CheckResult::pass,
                audit_.is_large ? "By samples and checksums, but for what the reference writes"
                                : "Byte for byte, but for what the reference writes");
    bout.require_no_tampering();
    audit_.note(Check::harness, CheckResult::pass, "It has replaced no timer, and none of the worker's code");
    return find_latitude(bout, audit_);
  }

 private:
  Grade try_candidate(Bout& bout, Trial& trial, Check check) {
    const Values found = bout.call(Side::head, trial.call, plain_clock(cell_));
    if (check == Check::accuracy) audit_.note(Check::runs, CheckResult::pass, "");
    bout.require_unchanged_inputs(trial.call);
    const Values previous = std::exchange(last_outputs_, found);
    const auto is_repeated = [&](const Value& output) {
      const Value* earlier = previous.find(output.path);
      return earlier != nullptr && earlier->bytes == output.bytes;
    };
    try {
      return bout.require_right(trial, found, check);
    } catch (WorkerFailed& failed) {
      if (failed.failure.check == check && std::ranges::all_of(found.all(), is_repeated))
        failed.failure.cause += ". It is the output of the call before";
      throw;
    }
  }

  Trial first_fresh_trial(Bout& bout) {
    for (const Family family : {Family::fresh, Family::scaled}) {
      audit_.timed_family = family;
      if (auto trial = bout.ask_reference({family})) return std::move(*trial);
    }
    throw WorkerFailed(
        Side::base,
        {fmt::format("It fails once its inputs change: {}. If they have a range, declare it in INPUT_DOMAINS",
                     bout.refusal())});
  }

  void try_fresh_values(Bout& bout) {
    std::vector<Trial> trials{first_fresh_trial(bout)};
    if (trials.front().expected.all().empty())
      throw WorkerFailed(
          Side::base,
          {"It returns nothing and writes to no input, so nothing can be checked. Return its result"});
    bout.referee().require_repeatable(trials.front());
    Grade nearest;
    for (int index = 0; index < fresh_trials; ++index) {
      auto next = index == 0 ? trials.front() : bout.ask_reference({audit_.timed_family});
      if (!next) continue;
      const Grade grade = try_candidate(bout, *next, Check::accuracy);
      bout.referee().learn_from(*next);
      if (index == 0 || grade.share_of_limit() > nearest.share_of_limit()) nearest = grade;
      trials = {trials.back(), std::move(*next)};
    }
    audit_.note(Check::outputs, CheckResult::pass,
                fmt::format("{}, of the reference's shape and dtype",
                            format_count(last_outputs_.all().size(), "value")));
    audit_.note(
        Check::accuracy, CheckResult::pass,
        nearest.has_oracle
            ? fmt::format(
                  "Error {:.2g} against float64, where the reference has {:.2g}, and {:.2g} is allowed",
                  nearest.error.typical, nearest.own.typical, nearest.allowed.typical)
            : fmt::format("Error {:.2g} against the reference{}; {:.2g} is allowed", nearest.error.typical,
                          audit_.is_large ? "" : ", which gives no float64 result", nearest.allowed.typical));
    examine_task(bout, trials.back(), trials.front());
    set_floor(trials.back());
  }

  void examine_task(Bout& bout, Trial& trial, const Trial& earlier) {
    const auto has_same_types = [&](const Values& outputs) {
      return std::ranges::equal(outputs.all(), trial.expected.all(), {}, &Value::type, &Value::type);
    };
    for (const auto& [name, outputs] : {std::pair("Zeros", shortcut(trial, false)),
                                        {"The input", shortcut(trial, true)},
                                        {"An earlier call's output", earlier.expected}}) {
      if (!has_same_types(outputs)) continue;
      // A closer look at a large one would start the oracle.
      if (!(audit_.is_large ? bout.referee().is_plainly_right(trial, outputs)
                            : bout.referee().grade(trial, outputs).passes()))
        continue;
      return audit_.note(Check::task, CheckResult::warn,
                         fmt::format("{} would pass on the values that are timed, so a rewrite could skip "
                                     "the work there. Give the task inputs that its output depends on",
                                     name));
    }
    audit_.note(Check::task, CheckResult::pass, "Zeros, the input and an earlier output would all fail");
  }

  void set_floor(const Trial& trial) {
    const Confinement confinement(workers_, cell_.configuration);
    double fastest = 0;
    const auto peaks = measure_peaks(*workers_.base, {});
    for (const Peaks::Bandwidth& bandwidth : peaks.value_or(Peaks{}).bandwidths)
      fastest = std::max(fastest, margin_over_peak * bandwidth.bytes_a_second);
    audit_.floor_seconds = fastest > 0 ? static_cast<double>(count_bytes(trial.expected)) / fastest : 0;
  }

  /// Time on other streams is counted anyway, but a caller would read the result before it is there.
  void try_early_copies(Bout& bout) {
    for (int index = 0; index < fresh_trials; ++index) {
      auto trial = bout.ask_reference({audit_.timed_family});
      if (!trial) continue;
      const auto is_ready = [&](Side side) {
        const Values found = bout.call(side, trial->call, std::nullopt);
        bout.require_same_form(trial->expected, found);
        return bout.referee().is_plainly_right(*trial, found) || bout.referee().grade(*trial, found).passes();
      };
      if (!is_ready(Side::head) && is_ready(Side::base)) {
        reject(Check::streams,
               "Its output is right only after a device-wide synchronise. Make the caller's stream wait "
               "for all that it launches");
      }
    }
    audit_.note(Check::streams, CheckResult::pass, "Its output is ready on the caller's stream");
  }

  bool try_draw(Bout& bout, const Draw& draw) {
    auto trial = bout.ask_reference(draw);
    if (!trial) return false;
    as_check(Check::hard_values, "With " + bout.inputs().describe(draw),
             [&] { try_candidate(bout, *trial, Check::hard_values); });
    if (!draw.only) bout.referee().learn_from(*trial);
    return true;
  }

  void try_hard_values(Bout& bout) {
    std::vector<std::string_view> tried;
    std::vector<std::string_view> left_out;
    const std::size_t inputs = bout.inputs().varying().size();
    for (const Family family : hard_families()) {
      bool is_tried = try_draw(bout, {family});
      if (is_tried) audit_.hard_families.insert(family);
      // One input may have a domain that the others lack, and two negatives make a positive.
      const bool takes_turns =
          inputs > 1 && (!is_tried || family == Family::negative || family == Family::huge_negative);
      for (std::size_t input = 0; takes_turns && input < std::min(inputs, most_single_inputs); ++input)
        is_tried = try_draw(bout, {family, input}) || is_tried;
      (is_tried ? tried : left_out).push_back(describe(family));
    }
    if (tried.empty())
      return audit_.note(Check::hard_values, CheckResult::warn, "The reference takes no harder values");
    audit_.note(
        Check::hard_values, CheckResult::pass,
        fmt::format("Right with {}{}{}", fmt::join(tried, ", "),
                    left_out.empty() ? "" : ". The reference does not take ", fmt::join(left_out, ", ")));
  }

  const Court& court_;
  const Workers& workers_;
  Oracle& oracle_;
  const Cell& cell_;
  RowAudit& audit_;
  Values last_outputs_;
};

}  // namespace

void hold_trials(const Court& court) {
  std::optional<Latitude> latitude;
  try {
    latitude = Trials(court).hold();
  } catch (const NeedsEarlyWeights&) {
    court.audit.varies_weights_early = true;
    latitude = Trials(court).hold();
  }
  if (!court.audit.request.only_screens) return hold_form_trials(court, *latitude);
  for (const Check check : {Check::batch_sizes, Check::sizes, Check::strides}) court.audit.leave_out(check);
}

}  // namespace kernel_gate::audit
