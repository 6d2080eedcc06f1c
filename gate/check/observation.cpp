#include "gate/check/observation.hpp"

#include <fmt/format.h>

namespace kernel_gate {
namespace {

bool is_same(const Value& value, const Value* twin) {
  return twin != nullptr && twin->type() == value.type() && twin->bytes == value.bytes;
}

void replace_inputs(ForkedWorker& worker, const Values& replacements) {
  const Values present = worker.read_inputs();
  std::vector<Value> changed;
  for (const Value& value : replacements.all()) {
    const Value* input = present.find(value.path);
    const bool fits =
        input != nullptr && input->is_array && input->type() == value.type() && !value.is_gradient();
    if (fits && !is_same(value, input)) changed.push_back(value);
  }
  if (!changed.empty()) worker.write_inputs(Values::pack(std::move(changed)));
}

}  // namespace

std::set<std::string> Observation::written() const {
  std::set<std::string> paths;
  for (const Value& value : inputs_after.all()) {
    if (!is_same(value, inputs_before.find(value.path))) paths.insert(value.path);
  }
  return paths;
}

const Value* Observation::find_output(const std::string& path) const {
  const Value* value = result.find(path);
  return value != nullptr ? value : inputs_after.find(path);
}

Observation observe(ForkedWorker& worker, const Cell& cell, const Values* replacements) {
  worker.make_inputs(cell);
  worker.before_call();
  if (replacements != nullptr) replace_inputs(worker, *replacements);
  Observation observation;
  observation.inputs_before = worker.read_inputs();
  observation.facts = worker.call();
  observation.inputs_after = worker.read_inputs();
  observation.result = worker.read_result();
  return observation;
}

std::optional<std::string> find_input_change(const Values& base, const Values& head) {
  const auto type_at = [](const Values& values, const std::string& path) {
    const Value* value = values.find(path);
    return value != nullptr && value->is_array ? value->type() : "no array";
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
