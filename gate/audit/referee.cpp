#include "gate/audit/referee.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "gate/check/elements.hpp"

namespace kernel_gate::audit {
namespace {

// Beyond this on ordinary values, float64 is another problem: it has drawn other constants, or another
// dropout.
constexpr double most_credible_error = 0.25;

bool are_alike(const Value& one, const Value& other) {
  return one.shape == other.shape && one.held == other.held &&
         (one.storage == other.storage || (is_floating(one.storage) && is_floating(other.storage)));
}

std::string position_of(const Value& value, std::size_t index) {
  if (value.is_abridged()) return "[...]";
  std::vector<std::size_t> position(value.shape.size());
  for (std::size_t axis = position.size(); axis-- > 0; index /= value.shape[axis])
    position[axis] = index % value.shape[axis];
  return position.empty() ? "" : fmt::format("[{}]", fmt::join(position, ", "));
}

const Value& truth_for(const Trial& trial, const std::string& path) {
  const Value* truth = trial.truth ? trial.truth->find(path) : nullptr;
  return truth != nullptr ? *truth : *trial.expected.find(path);
}

/// Usual formulas, such as exp(x) - 1 and exp(x - logsumexp(x)), lose digits in step with the scale.
double strain_of(Family family) {
  // These are to show a long product that is plainly wrong. A variance of them loses most of its digits.
  if (family == Family::near_one) return 4096;
  for (const Family extreme :
       {Family::small, Family::huge, Family::huge_negative, Family::huge_signs, Family::spikes}) {
    if (family == extreme) return 128;
  }
  return family == Family::large || family == Family::large_negative || family == Family::outliers ? 16 : 1;
}

std::vector<const Value*> probed_answers(const Trial& trial, const Value& expected) {
  std::vector<const Value*> answers;
  for (const Values& probe : trial.probes) {
    const Value* answer = probe.find(expected.path);
    if (answer != nullptr && answer->type() == expected.type()) answers.push_back(answer);
  }
  return answers;
}

Error allow_for_probes(const Trial& trial, const Value& expected) {
  Error moved;
  for (const Value* answer : probed_answers(trial, expected))
    moved = larger_of(moved, measure_error(*answer, expected, expected));
  return allow_for_sensitivity(moved, expected);
}

/// The numbers that they come to, since a variation does not keep neighbours side by side.
Values without_variations(ForkedWorker& worker, const Values& inputs) {
  const auto is_varied = [](const Value& value) { return value.variation && !value.is_abridged(); };
  if (std::ranges::none_of(inputs.all(), is_varied)) return inputs;
  worker.write_inputs(inputs);
  const Values made = worker.read_inputs(std::set<std::string>{});
  std::vector<Value> values = inputs.all();
  for (Value& value : values) {
    if (is_varied(value)) value = *made.find(value.path);
  }
  return Values::pack(std::move(values));
}

/// A wrong index is as wrong as any other, so each must be one that rounding could give in its place.
Grade grade_whole_numbers(const Trial& trial, const Value& expected, const Value& found) {
  if (trial.draw.family == Family::near_one) return {.path = expected.path};  // Most of those are ties.
  const Value& truth = truth_for(trial, expected.path);
  std::vector<const Value*> answers = probed_answers(trial, expected);
  answers.insert(answers.end(), {&expected, &truth});
  return {.path = expected.path,
          .error = count_unexplained(found, answers),
          .allowed = allow_for_probes(trial, expected),
          .has_oracle = &truth != &expected};
}

}  // namespace

double Grade::share_of_limit() const {
  return error.worst == 0 ? 0 : std::max(error.typical / allowed.typical, error.worst / allowed.worst);
}

Grade Referee::grade(Trial& trial, const Values& found) {
  // Float64 would take twice the memory again, and can only widen the limits.
  if (!audit_.is_large || !is_within_rounding(trial, found)) consult_oracle(trial);
  Grade nearest;
  for (const Value& expected : trial.expected.all()) {
    const Value* output = found.find(expected.path);
    if (output == nullptr) continue;
    Grade next = grade_output(trial, expected, *output);
    while (!next.passes() && probe_further(trial)) next = grade_output(trial, expected, *output);
    if (!next.passes()) return next;
    if (nearest.path.empty() || next.share_of_limit() > nearest.share_of_limit()) nearest = std::move(next);
  }
  return nearest;
}

bool Referee::is_within_rounding(const Trial& trial, const Values& found) const {
  return std::ranges::all_of(found.all(), [&](const Value& output) {
    const Value* expected = trial.expected.find(output.path);
    if (expected == nullptr) return true;
    const Error least = allow_for_rounding({}, *expected, audit_.precision, strain_of(trial.draw.family));
    return measure_error(output, *expected, *expected)
        .is_within(is_floating(output.storage) ? least : Error{});
  });
}

Grade Referee::grade_output(const Trial& trial, const Value& expected, const Value& found) const {
  if (!is_floating(expected.storage)) return grade_whole_numbers(trial, expected, found);
  const Value& truth = truth_for(trial, expected.path);
  const double atol = cell_.settings.atol.value_or(0);
  const double rtol = cell_.settings.rtol.value_or(0);
  const double strain = std::max(strain_of(trial.draw.family), trial.allows_tf32 ? strain_of_tf32 : 1);
  Grade grade{.path = expected.path,
              .own = measure_error(expected, truth, expected),
              .has_oracle = &truth != &expected};
  grade.error = found.bytes == expected.bytes ? grade.own : measure_error(found, truth, expected, atol);
  grade.allowed = larger_of(allow_for_rounding(grade.own, expected, audit_.precision, strain),
                            larger_of(grade.own, {rtol, rtol}));
  if (found.bytes != expected.bytes && !std::isfinite(grade.own.worst)) grade.allowed = {rtol, rtol};
  grade.allowed = larger_of(grade.allowed, allow_for_probes(trial, expected));
  return grade;
}

void Referee::require_repeatable(const Trial& trial) {
  constexpr double most_from_atomic_sums = 1e-4;
  const Values again = call_afresh(reference_, trial.call, plain_clock(cell_));
  for (const Value& first : trial.expected.all()) {
    const Value* second = again.find(first.path);
    const double rounding =
        is_floating(first.storage) ? allow_for_rounding({}, first, audit_.precision).worst : 0;
    if (second != nullptr && second->type() == first.type() &&
        measure_error(*second, first, first).typical <= std::max(most_from_atomic_sums, rounding))
      continue;
    throw WorkerFailed(Side::base, {fmt::format("`{}` differs between two calls on the same inputs, so "
                                                "nothing can be held against it. Make any state, such as an "
                                                "optimiser's, an input or reset it in `before_call`, and "
                                                "draw random numbers from the global generator",
                                                inputs_.name_of(first.path))});
  }
  const Values reseeded = call_afresh(reference_, {trial.call.inputs, ~trial.call.seed}, plain_clock(cell_));
  audit_.draws_random_numbers =
      !std::ranges::equal(reseeded.all(), trial.expected.all(), {}, &Value::bytes, &Value::bytes);
}

void Referee::consult_oracle(Trial& trial) {
  if (trial.truth) return;
  trial.truth.emplace();
  const auto wide = audit_.has_oracle ? oracle_.outputs_for(trial.call, audit_.written) : std::nullopt;
  if (!wide || wide->all().size() != trial.expected.all().size()) return;
  // By position, since an exported model's outputs lose their names.
  std::vector<Value> truths = wide->all();
  for (std::size_t index = 0; index < truths.size(); ++index) {
    const Value& expected = trial.expected.all()[index];
    if (!are_alike(truths[index], expected)) return;
    truths[index].path = expected.path;
    const bool is_first = audit_.safe_distances.empty();
    if (is_first && measure_error(expected, truths[index], expected).typical > most_credible_error) {
      audit_.has_oracle = false;
      return;
    }
  }
  trial.truth = wide->with(std::move(truths));
}

bool Referee::probe_further(Trial& trial) {
  const std::size_t before = trial.probes.size();
  const std::size_t wanted = count_probes(trial.expected, audit_.precision, before);
  // It may insist on exact inputs.
  reference_.attempt([&] {
    trial.call.inputs = without_variations(reference_, trial.call.inputs);
    while (trial.probes.size() < wanted)
      trial.probes.push_back(
          call_afresh(reference_, inputs_.nudged(trial.call, trial.allows_tf32), plain_clock(cell_)));
  });
  return trial.probes.size() > before;
}

bool Referee::is_plainly_right(const Trial& trial, const Values& found) const {
  std::map<std::string, Error>& safe = audit_.safe_distances[trial.draw.family];
  return std::ranges::all_of(found.all(), [&](const Value& output) {
    const Value& expected = *trial.expected.find(output.path);
    const auto limit = safe.find(output.path);
    return measure_error(output, expected, expected, cell_.settings.atol.value_or(0))
        .is_within(limit == safe.end() ? Error{} : limit->second);
  });
}

void Referee::learn_from(Trial& trial) {
  if (!audit_.is_large) consult_oracle(trial);
  for (const Value& expected : trial.expected.all()) {
    const Grade grade = grade_output(trial, expected, expected);
    Error distance{grade.allowed.typical - grade.own.typical, grade.allowed.worst - grade.own.worst};
    if (std::isnan(distance.worst)) distance = {};
    Error& safe = audit_.safe_distances[trial.draw.family].emplace(expected.path, distance).first->second;
    safe = {std::min(safe.typical, distance.typical), std::min(safe.worst, distance.worst)};
  }
}

std::string Referee::describe_fault(const Trial& trial, const Values& found, const Grade& grade) const {
  const Value& expected = *trial.expected.find(grade.path);
  const std::size_t index = grade.error.worst_index;
  const std::string name = inputs_.name_of(grade.path);
  if (expected.dtype == "text") return fmt::format("`{}` is other text", name);
  std::string text = fmt::format("`{}{}` is {:.7g}, and should be {:.7g}", name, position_of(expected, index),
                                 element_at(*found.find(grade.path), index),
                                 element_at(truth_for(trial, expected.path), index));
  if (expected.is_abridged() && index >= samples_of_abridged) {
    const std::size_t blocks = expected.held - samples_of_abridged;
    text = fmt::format("`{}` is wrong about {:.1f}% of the way through its elements", name,
                       100 * static_cast<double>(index - samples_of_abridged) / static_cast<double>(blocks));
  }
  if (!is_floating(expected.storage)) return text + ". Ties must be broken as in the reference";
  if (!std::isfinite(grade.error.worst)) return text;
  const auto field = grade.error.typical > grade.allowed.typical ? &Error::typical : &Error::worst;
  return fmt::format("{}. The {} error is {:.2g}, and {:.2g} is allowed{}{}", text,
                     field == &Error::worst ? "worst" : "typical", grade.error.*field, grade.allowed.*field,
                     grade.has_oracle ? fmt::format("; the reference's is {:.2g}", grade.own.*field) : "",
                     grade.error.worst < 0.01
                         ? ". If that is precise enough, set `rtol` in the reference's configuration"
                         : "");
}

}  // namespace kernel_gate::audit
