#include "gate/audit/bout.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kernel_gate::audit {
namespace {

bool is_same(const Value& value, const Value* twin) {
  return twin != nullptr && twin->type() == value.type() && twin->bytes == value.bytes;
}

std::string form_of(const Value* value) {
  if (value == nullptr || !value->is_array) return "no array";
  return fmt::format("{}{} {}", value->subclass.empty() ? "" : value->subclass + " of ", value->type(),
                     value->layout);
}

Cell with_early_weights(Cell cell, const RowAudit& audit) {
  if (audit.varies_weights_early)
    cell.form.weights_seed = static_cast<std::uint32_t>(audit.seed_for("weights"));
  return cell;
}

InputFacts make_inputs(ForkedWorker& reference, const Cell& cell) {
  reference.make_raw_inputs(cell);
  return describe_inputs(reference);
}

InputSet read_input_set(ForkedWorker& reference, const InputFacts& facts, Abridging& abridging,
                        RowAudit& audit) {
  abridge(reference, {.seed = abridging.seed, .inspects = true});
  InputSet inputs(reference.read_inputs(), facts, audit);
  abridging.whole = inputs.needed_whole();
  abridge(reference, abridging);
  if (abridging.whole.empty()) return inputs;
  return {reference.read_inputs(), facts, audit};
}

}  // namespace

Bout::Bout(const Workers& workers, Oracle& oracle, Cell cell, RowAudit& audit)
    : workers_(workers),
      cell_(with_early_weights(std::move(cell), audit)),
      audit_(audit),
      facts_(make_inputs(*workers.base, cell_)),
      abridging_{static_cast<std::uint32_t>(audit.seed_for("samples"))},
      inputs_(read_input_set(*workers.base, facts_, abridging_, audit)),
      referee_(*workers.base, oracle, inputs_, cell_, audit) {
  workers.base->write_inputs(inputs_.start());
  workers.base->adapt();
  oracle.serve(cell_, inputs_, abridging_);
}

void Bout::study_reference() {
  ForkedWorker& reference = *workers_.base;
  const auto rehearse = [&] {
    const Values before = reference.read_inputs();
    const Rehearsal rehearsal = kernel_gate::rehearse(reference);
    std::vector<Value> outputs = rehearsal.values.all();
    std::erase_if(outputs, [&](const Value& value) {
      return !value.is_result() && (!value.is_array || is_same(value, before.find(value.path)));
    });
    for (const Value& value : outputs) {
      if (value.is_result()) continue;
      audit_.written.insert(value.path);
      makes_state_late_ |= inputs_.originals().find(value.path) == nullptr && !value.is_gradient();
    }
    audit_.is_large = std::ranges::any_of(rehearsal.values.all(), &Value::is_abridged);
    audit_.precision = std::min({audit_.precision, from_name<Storage>(cell_.configuration.dtype).value(),
                                 rehearsal.autocast.value_or(Storage::float64)});
    return rehearsal.values.with(std::move(outputs));
  };
  usual_non_finite_ = count_non_finite(rehearse());
  // A write can leave tame values as they were, as an in-place ReLU does.
  reference.write_inputs(inputs_.draw({Family::signs}).inputs);
  reference.attempt(rehearse);
  prepare_reference();
}

void Bout::prepare_reference() {
  prepare_fresh_calls(*workers_.base, audit_.written, workers_.base->has_before_call());
}

void Bout::admit_candidate() {
  ForkedWorker& candidate = *workers_.head;
  candidate.make_raw_inputs(cell_);
  abridge(candidate, abridging_);
  pair_inputs(candidate.read_inputs());
  give_candidate(inputs_.start());
  prepare_candidate();
}

void Bout::prepare_candidate() {
  ForkedWorker& candidate = *workers_.head;
  candidate.adapt();
  std::set<std::string> written;
  for (const std::string& path : audit_.written) {
    const auto twin = path_at_head(path);
    if (twin) written.insert(*twin);
    if (!twin && owner_of(path) != path)
      reject(Check::outputs, fmt::format("It has no parameter to match `{}`. Keep the reference's names",
                                         inputs_.name_of(path)));
  }
  // Its own untimed step would be a place for its work.
  prepare_fresh_calls(candidate, written, workers_.base->has_before_call());
}

void Bout::pair_inputs(const Values& theirs) {
  std::vector<const Value*> unpaired;
  std::set<std::string> taken;
  for (const Value& value : inputs_.originals().all()) {
    if (!value.is_array || value.is_gradient()) continue;
    const Value* twin = theirs.find(value.path);
    if (value.is_state && (twin == nullptr || twin->type() != value.type())) {
      unpaired.push_back(&value);
      continue;
    }
    if (!value.is_state && form_of(twin) != form_of(&value)) {
      reject(
          Check::inputs,
          fmt::format("`{}` is {} for the reference, and {} for the candidate. The reference owns the inputs",
                      inputs_.name_of(value.path), form_of(&value), form_of(twin)));
    }
    taken.insert(twins_[value.path] = value.path);
  }
  // A rewritten module may name its weights otherwise, but draws them from the same seed.
  for (const Value* value : unpaired) {
    const auto twin = std::ranges::find_if(theirs.all(), [&](const Value& other) {
      return other.is_state && !taken.contains(other.path) && is_same(*value, &other);
    });
    if (twin != theirs.all().end()) taken.insert(twins_[value->path] = twin->path);
  }
}

void Bout::give_candidate(const Values& values) {
  std::vector<Value> given;
  for (const Value& value : values.all()) {
    if (const auto path = path_at_head(value.path)) given.emplace_back(value).path = *path;
  }
  workers_.head->write_inputs(values.with(std::move(given)));
}

bool Bout::is_right_with_first_weights(const Trial& trial) {
  constexpr double roughly_right = 0.02;
  const auto was_drawn = [&](const Value& value) {
    const Value* drawn = inputs_.start().find(value.path);
    return value.is_state && drawn != nullptr && !is_same(value, drawn);
  };
  if (std::ranges::none_of(inputs_.originals().all(), was_drawn)) return false;
  workers_.base->make_inputs(cell_);
  prepare_reference();
  workers_.head->make_raw_inputs(cell_);
  prepare_candidate();
  Sides<Values> outputs;
  for (const Side side : both_sides) outputs[side] = call(side, trial.call, plain_clock(cell_));
  require_same_form(outputs.base, outputs.head);
  for (const Value& found : outputs.head.all()) {
    const Value& expected = *outputs.base.find(found.path);
    if (measure_error(found, expected, expected).typical > roughly_right) return false;
  }
  return true;
}

bool Bout::is_right_but_for_cudnn(Trial& trial, const Grade& grade) {
  constexpr double most_from_tf32 = 0.05;
  if (cell_.configuration.device != Device::cuda || audit_.precision != Storage::float32 ||
      grade.error.typical > most_from_tf32 || !std::ranges::all_of(both_sides, [&](Side side) {
        return switch_tf32(*workers_[side], {}).contains("cudnn");
      }))
    return false;
  switch_tf32(*workers_.head, {"cudnn"}, false);
  const Values exact = call(Side::head, trial.call, plain_clock(cell_));
  switch_tf32(*workers_.head, {"cudnn"});
  require_same_form(trial.expected, exact);
  return referee_.grade(trial, exact).passes();
}

std::string Bout::hint_at_cause(Check check) const {
  if (makes_state_late_)
    return ". The reference makes state in its first call, as an optimiser does. Call it once in make_inputs";
  if (check != Check::accuracy) return "";
  if (audit_.varies_weights_early)
    return ". It is right with the weights' first values, so it may leave out one that starts as ones or "
           "zeros";
  if (facts_.training_layers.empty()) return "";
  return fmt::format(
      ". The model runs in training mode, where its `{}` uses or changes more than its weights. If the "
      "candidate is for inference, pass --eval",
      fmt::join(facts_.training_layers, "` and `"));
}

std::optional<std::string> Bout::path_at_head(const std::string& path) const {
  const std::size_t owner = owner_of(path).size();
  const auto twin = twins_.find(path.substr(0, owner));
  return twin == twins_.end() ? std::nullopt : std::optional(twin->second + path.substr(owner));
}

std::optional<Trial> Bout::ask_reference(const Draw& draw) {
  Trial trial{draw, inputs_.draw(draw)};
  try {
    trial.expected = call(Side::base, trial.call, plain_clock(cell_));
  } catch (const WorkerFailed& failed) {
    if (!workers_.base->is_alive()) throw;
    refusal_ = failed.failure.cause;
    return std::nullopt;
  }
  const std::size_t non_finite = count_non_finite(trial.expected);
  if (!usual_non_finite_) usual_non_finite_ = non_finite;
  if (non_finite <= *usual_non_finite_) return trial;
  refusal_ = "Its result is not finite";
  return std::nullopt;
}

Values Bout::call(Side side, const FreshCall& call, std::optional<Clock> clock) {
  return under_references_paths(side, call_afresh(*workers_[side], call, clock));
}

Watched<Values> Bout::collect(Side side) {
  const auto [outputs, seen] = collect_outputs(*workers_[side]);
  return {under_references_paths(side, outputs), seen};
}

Values Bout::under_references_paths(Side side, const Values& outputs) const {
  if (side == Side::base || audit_.written.empty()) return outputs;
  std::vector<Value> renamed;
  std::ranges::copy_if(outputs.all(), std::back_inserter(renamed), &Value::is_result);
  for (const std::string& path : audit_.written) {
    if (const Value* output = outputs.find(path_at_head(path).value_or("")))
      renamed.emplace_back(*output).path = path;
  }
  return outputs.with(std::move(renamed));
}

void Bout::require_same_form(const Values& expected, const Values& found) {
  for (const Value& value : expected.all()) {
    const Value* output = found.find(value.path);
    if (!value.is_result() && !path_at_head(value.path)) continue;  // A module's own state.
    if (output == nullptr)
      reject(Check::outputs, fmt::format("`{}` is missing", inputs_.name_of(value.path)));
    if (output->type() != value.type() || output->storage != value.storage || output->shape != value.shape) {
      reject(Check::outputs, fmt::format("`{}` is {}, and should be {}", inputs_.name_of(value.path),
                                         output->type(), value.type()));
    }
    if (!output->subclass.empty() && output->subclass != value.subclass) {
      reject(Check::outputs,
             fmt::format("`{}` is of the class `{}`, which could put its work off. Return a plain tensor",
                         inputs_.name_of(value.path), output->subclass));
    }
    if (output->held != value.held)
      reject(Check::outputs, fmt::format("`{}` is no plain tensor", inputs_.name_of(value.path)));
    if (output->layout == value.layout || !cell_.form.shapes.empty()) continue;
    for (ClockCheck* clock : {&audit_.clock, &audit_.cpu_clock}) clock->allow_slower_copies();
  }
  for (const Value& output : found.all()) {
    if (expected.find(output.path) == nullptr || found.find(output.path) != &output)
      reject(Check::outputs, fmt::format("The reference has no `{}`", inputs_.name_of(output.path)));
  }
}

Grade Bout::require_right(Trial& trial, const Values& found, Check check) {
  require_same_form(trial.expected, found);
  Grade grade = referee_.grade(trial, found);
  if (!grade.passes() && is_right_but_for_cudnn(trial, grade)) {
    audit_.allows_tf32 = trial.allows_tf32 = true;
    trial.probes.clear();
    grade = referee_.grade(trial, found);
  }
  if (grade.passes()) return grade;
  std::string evidence =
      fmt::format("With {}, {}", inputs_.describe(trial.draw), referee_.describe_fault(trial, found, grade));
  constexpr double plainly_wrong = 0.02;
  if (check == Check::accuracy && !makes_state_late_ && grade.error.typical > plainly_wrong &&
      is_right_with_first_weights(trial))
    throw NeedsEarlyWeights{};
  reject(check, evidence + hint_at_cause(check));
}

void Bout::require_unchanged_inputs(const FreshCall& last) {
  const Sides<Values> now{workers_.base->read_inputs(), workers_.head->read_inputs()};
  for (const Value& start : inputs_.start().all()) {
    const Value* given = last.inputs.find(start.path);
    const Value& value = given != nullptr ? *given : start;
    const auto twin = path_at_head(value.path);
    const Value* bases = now.base.find(value.path);
    // Only the reference knows what a pattern came to.
    const bool is_left_alone = bases != nullptr && (value.is_pattern() || is_same(value, bases)) &&
                               !audit_.written.contains(value.path);
    if (twin && is_left_alone && !is_same(*bases, now.head.find(*twin))) {
      reject(Check::unchanged_inputs,
             fmt::format("It writes to `{}`, and the reference does not", inputs_.name_of(value.path)));
    }
  }
}

void Bout::require_no_tampering() {
  if (const std::string changed = find_tampering(*workers_.head); !changed.empty())
    reject(Check::harness, fmt::format("It has changed `{}`", changed));
}

}  // namespace kernel_gate::audit
