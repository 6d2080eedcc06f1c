#include "gate/check/observation.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/check/changed_inputs.hpp"

namespace kernel_gate {
namespace {

using StatePaths = std::optional<std::set<std::string>>;

const StatePaths no_weights = std::set<std::string>{};

StatePaths with_owners(const std::vector<std::string>& written) {
  std::set<std::string> paths(written.begin(), written.end());
  for (const std::string& path : written) paths.emplace(owner_of(path));
  return paths;
}

template <typename Filter>
Values only(const Values& values, Filter filter) {
  std::vector<Value> kept;
  std::ranges::copy_if(values.all(), std::back_inserter(kept), filter);
  return values.with(std::move(kept));
}

void replace_inputs(ForkedWorker& worker, const Values& replacements, bool are_new = false) {
  if (replacements.all().empty()) return;
  const bool has_weights = std::ranges::any_of(replacements.all(), &Value::is_weight);
  const Values present = worker.read_inputs(has_weights ? std::nullopt : no_weights);
  const Values changed = only(replacements, [&](const Value& value) {
    const Value* input = present.find(value.path);
    if (input == nullptr || value.is_gradient() || !(input->is_array || is_plain_input(*input))) return false;
    const bool is_widened =
        is_floating(input->storage) && input->storage > value.storage && input->shape == value.shape;
    return (input->type() == value.type() || is_widened) && !are_equal(value, input);
  });
  if (!changed.all().empty()) worker.write_inputs(changed, are_new);
}

Observation observe_call(ForkedWorker& worker, const StatePaths& state) {
  Observation observation;
  observation.inputs_before = worker.read_inputs(state);
  observation.facts = worker.call();
  observation.inputs_after = worker.read_inputs(state);
  observation.result = worker.read_result();
  return observation;
}

void start_row(ForkedWorker& worker, const Cell& cell, const Values& inputs, const Treatment& treatment) {
  // A runtime that compiles makes calls of its own, which must not show a cache the old values.
  worker.make_raw_inputs(cell, {.rehearses = treatment.inputs == nullptr});
  replace_inputs(worker, variable_inputs(inputs));
  if (!treatment.widened) return worker.adapt();
  worker.widen_inputs(*treatment.widened);
  worker.adapt_eagerly();
}

void make_calls(ForkedWorker& worker, const Cell& cell, const Scene& scene) {
  const Clock clock =
      cell.configuration.device == Device::cuda ? Clock::synchronised_wall_time : Clock::wall_time;
  worker.prepare_timing(scene.preparation);
  // In parts, since `timeout` is for one step.
  for (std::int64_t left = scene.calls_before; left > 0;) {
    const std::int64_t calls = std::min(left, 1 + scene.calls_before / 100);
    worker.time_block(clock, calls);
    left -= calls;
  }
  worker.rewind();
}

}  // namespace

bool are_equal(const Value& value, const Value* twin) {
  return twin != nullptr && twin->type() == value.type() && twin->has_bytes_of(value);
}

std::set<std::string> Observation::written() const {
  std::set<std::string> paths;
  for (const Value& value : inputs_after.all()) {
    if (!are_equal(value, inputs_before.find(value.path))) paths.insert(value.path);
  }
  return paths;
}

const Value* Observation::find_output(const std::string& path) const {
  const Value* value = result.find(path);
  return value != nullptr ? value : inputs_after.find(path);
}

Observation observe(ForkedWorker& worker, const Cell& cell, const Scene& scene, const Treatment& treatment) {
  const Values given = treatment.inputs != nullptr ? *treatment.inputs : Values{};
  const bool changes = scene.call == Scene::Call::changed;
  const Values drawn = changes && scene.draws_again && treatment.inputs == nullptr
                           ? draw_other_inputs(worker, cell)
                           : Values{};
  const Values at_second = changes ? variable_inputs(given) : Values{};
  const Values at_first =
      only(given, [&](const Value& value) { return at_second.find(value.path) == nullptr; });
  start_row(worker, cell, at_first, treatment);
  if (scene.call == Scene::Call::late) {
    replace_inputs(worker, at_first);
    make_calls(worker, cell, scene);
  }
  worker.before_call();
  replace_inputs(worker, at_first);
  std::string unreadable = worker.mark_inputs();
  Observation first = observe_call(worker, std::nullopt);
  first.use = worker.describe_use();
  first.unreadable_input = std::move(unreadable);
  if (!changes) return first;
  return observe_changed(worker, first,
                         treatment.inputs != nullptr ? given : change_inputs(first.inputs_before, drawn),
                         nullptr);
}

Values draw_other_inputs(ForkedWorker& worker, const Cell& cell) {
  worker.make_raw_inputs(cell, {.is_other_draw = true, .rehearses = false});
  return variable_inputs(worker.read_inputs(no_weights));
}

Observation observe_changed(ForkedWorker& worker, const Observation& first, const Values& changed,
                            const std::vector<std::string>* written) {
  worker.rewind();
  const std::set<std::string> overwritten = first.written();
  replace_inputs(worker, only(first.inputs_before,
                              [&](const Value& value) { return overwritten.contains(value.path); }));
  worker.before_call();
  replace_inputs(worker, variable_inputs(changed), true);
  return observe_call(worker, written != nullptr ? with_owners(*written) : std::nullopt);
}

Observation observe_next(ForkedWorker& worker, const CallPreparation& preparation) {
  worker.rewind();
  worker.before_call();
  return observe_call(worker, with_owners(preparation.reset));
}

std::optional<std::string> find_input_change(const Values& base, const Values& head) {
  const auto type_at = [](const Values& values, const std::string& path) {
    const Value* value = values.find(path);
    return value != nullptr && is_plain_input(*value) ? value->type() : "no array";
  };
  for (const Values* values : {&base, &head}) {
    for (const Value& value : values->all()) {
      if (value.is_state || value.is_gradient() || type_at(base, value.path) == type_at(head, value.path))
        continue;
      return fmt::format("`{}` is {} at base and {} at head", value.path, type_at(base, value.path),
                         type_at(head, value.path));
    }
  }
  return std::nullopt;
}

}  // namespace kernel_gate
