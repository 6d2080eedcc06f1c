#include "gate/audit/input_set.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <list>

#include "gate/check/elements.hpp"
#include "gate/result/units.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::audit {
namespace {

using Kind = Domain::Kind;

bool is_part_of(const std::string& path, const std::string& whole) {
  return path == whole || path.starts_with(whole + ".") || path.starts_with(whole + "[");
}

std::string list_names(const std::vector<std::string>& names) {
  const std::size_t shown = std::min<std::size_t>(names.size(), 6);
  return fmt::format("`{}`{}", fmt::join(std::span(names).first(shown), "`, `"),
                     shown < names.size() ? fmt::format(" and {} more", names.size() - shown) : "");
}

void require_able_to_vary(const Value& value, const Domain& domain, const std::string& name) {
  if (value.is_writable || value.is_state || domain.kind == Kind::constant) return;
  throw UsageError(fmt::format(
      "The input `{}` has a domain, but only a tensor or an array can vary. Make it one, or give it "
      "other values in `cases`.",
      name));
}

bool is_needed_whole(const ValueSource& source) {
  const Value& value = source.original();
  return value.is_abridged() && value.is_writable &&
         (value.is_structured || !value.takes_pattern || !source.can_grow());
}

Value samples_of(Value value) {
  if (!value.is_abridged()) return value;
  value.held = std::min(value.held, samples_of_abridged);
  value.bytes = value.bytes.substr(0, value.held * element_bytes(value.storage));
  return value;
}

}  // namespace

InputSet::InputSet(Values originals, const InputFacts& facts, RowAudit& audit)
    : audit_(audit), originals_(std::move(originals)), names_(facts.names) {
  const std::map<std::string, Domain> declared = read_declarations(facts);
  std::list<std::string> buffers;
  std::vector<Value> start;
  for (const Value& original : originals_.all()) {
    const Value value = samples_of(original);
    const auto found = declared.find(value.path);
    const bool is_declared = found != declared.end();
    if (is_declared) require_able_to_vary(value, found->second, name_of(value.path));
    if (!value.is_array && !value.is_state) constants_.push_back(name_of(value.path));
    if (!value.is_array || value.is_gradient()) continue;
    const Domain domain = is_declared ? found->second : infer_domain(value);
    ValueSource source(value, value.is_writable ? domain : Domain{Kind::constant});
    if (value.is_writable) start.push_back(value);
    if (is_needed_whole(source)) needed_whole_.insert(value.path);
    if (source.kind() == Kind::constant) {
      if (!value.is_state) constants_.push_back(name_of(value.path));
      continue;
    }
    if (!value.is_state) {
      varying_.push_back(std::move(source));
      continue;
    }
    add_weight(source, start, buffers);
  }
  start_ = buffers.empty() ? originals_.with(std::move(start)) : Values::pack(std::move(start));
}

void InputSet::add_weight(const ValueSource& source, std::vector<Value>& start,
                          std::list<std::string>& buffers) {
  ++weights_;
  Value& weight = start.back();
  if (audit_.varies_weights_early) {
    if (weight.is_abridged()) start.pop_back();
    return;
  }
  weight.bytes = buffers.emplace_back(source.draw(Family::weights, audit_.seed_for(weight.path)));
  if (weight.is_abridged() && source.takes_variation())
    weight.variation = {static_cast<std::uint32_t>(audit_.seed_for(weight.path + " factors"))};
}

bool InputSet::has_abridged() const {
  return std::ranges::any_of(originals_.all(), &Value::is_abridged);
}

std::map<std::string, Domain> InputSet::read_declarations(const InputFacts& facts) const {
  std::map<std::string, Domain> by_path;
  for (const auto& [where, declarations] :
       {std::pair("INPUT_DOMAINS", facts.domains), {"--input", audit_.request.domains}}) {
    for (const auto& [typed, text] : declarations) {
      const Domain domain = parse_domain(text, where);
      const std::string name = replace_all(trim(typed), "\"", "'");
      std::vector<std::string> others;
      for (const Value& value : originals_.all()) {
        const bool is_named = is_part_of(value.path, name) || is_part_of(name_of(value.path), name) ||
                              is_part_of(value.path, "inputs[" + name + "]");
        if (is_named) by_path[value.path] = domain;
        if (!is_named) others.push_back(name_of(value.path));
      }
      if (others.size() == originals_.all().size())
        throw UsageError(
            fmt::format("{}: there is no input '{}'. Name one of {}.", where, typed, list_names(others)));
    }
  }
  return by_path;
}

std::vector<Values> InputSet::draw_values(
    std::size_t calls, const std::function<std::optional<Family>(std::size_t input)>& family_of) const {
  std::list<std::string> buffers;
  std::vector<Value> values;
  for (std::size_t index = 0; index < calls * varying_.size(); ++index) {
    const ValueSource& source = varying_[index % varying_.size()];
    const std::optional<Family> family = family_of(index % varying_.size());
    if (!family) continue;
    Value& value = values.emplace_back(source.original());
    value.bytes = buffers.emplace_back(source.draw(*family, audit_.next_seed()));
    // Or its repeats would be ties.
    if (value.is_abridged() && is_patterned(source))
      value.variation = source.variation_for(*family, audit_.next_seed());
  }
  const std::size_t count = values.size() / calls;
  return Values::pack(std::move(values)).split(std::vector(calls, count));
}

bool InputSet::is_patterned(const ValueSource& source) const {
  return source.takes_variation() && audit_.timed_family == Family::fresh;
}

FreshCall InputSet::draw(const Draw& draw) const {
  const auto family_of = [&](std::size_t input) {
    return draw.only.value_or(input) == input ? draw.family : audit_.timed_family;
  };
  return {draw_values(1, family_of).front(), static_cast<std::uint32_t>(audit_.next_seed())};
}

Values InputSet::draw_patterns() const {
  const auto family_of = [&](std::size_t input) {
    return is_patterned(varying_[input]) ? std::optional(audit_.timed_family) : std::nullopt;
  };
  const Values drawn = draw_values(1, family_of).front();
  std::vector<Value> patterns = drawn.all();
  for (Value& pattern : patterns) pattern.variation = {static_cast<std::uint32_t>(audit_.next_seed())};
  return drawn.with(std::move(patterns));
}

Burst InputSet::draw_burst(std::int64_t calls, std::uint32_t first_turn) const {
  Burst burst{.calls = calls, .first_turn = first_turn};
  const auto count = static_cast<std::size_t>(calls);
  if (!std::ranges::all_of(varying_, [&](const ValueSource& source) { return is_patterned(source); })) {
    burst.inputs = draw_values(count, [&](std::size_t input) {
      return is_patterned(varying_[input]) ? std::nullopt : std::optional(audit_.timed_family);
    });
  }
  burst.seeds.resize(audit_.draws_random_numbers ? count : 1);
  for (std::uint32_t& seed : burst.seeds) seed = static_cast<std::uint32_t>(audit_.next_seed());
  return burst;
}

FreshCall InputSet::last_call_of(const Burst& burst, const Values& patterns) const {
  std::vector<Value> values;
  for (const ValueSource& source : varying_) {
    const Values& holder = is_patterned(source) ? patterns : burst.inputs.back();
    Value& value = values.emplace_back(*holder.find(source.original().path));
    if (value.variation)
      value.variation->turn = *burst.first_turn + static_cast<std::uint32_t>(burst.calls - 1);
  }
  return {Values::pack(std::move(values)), burst.seeds.back()};
}

FreshCall InputSet::nudged(const FreshCall& call, bool is_as_tf32) const {
  constexpr std::uint64_t steps_of_tf32 = 1U << 13U;
  std::mt19937 random(audit_.next_seed());
  std::list<std::string> buffers;
  std::vector<Value> values = call.inputs.all();
  for (std::size_t index = 0; index < values.size(); ++index) {
    const bool is_coarse = is_as_tf32 && values[index].storage == Storage::float32;
    if (varying_[index].kind() != Kind::discrete)
      values[index].bytes =
          buffers.emplace_back(nudged_bytes(values[index], random, is_coarse ? steps_of_tf32 : 1));
  }
  return {Values::pack(std::move(values)), call.seed};
}

std::string InputSet::name_of(const std::string& path) const {
  for (std::size_t index = 0; index < names_.size(); ++index) {
    const std::string start = fmt::format("inputs[{}]", index);
    if (path.starts_with(start)) return names_[index] + path.substr(start.size());
  }
  return path;
}

std::string InputSet::describe(const Draw& draw) const {
  const std::string input =
      draw.only ? fmt::format(" in `{}`", name_of(varying_.at(*draw.only).original().path)) : "";
  return std::string(audit::describe(draw.family)) + input;
}

std::string InputSet::describe() const {
  std::vector<std::string> varying;
  for (const ValueSource& source : varying_) varying.push_back(name_of(source.original().path));
  std::string text = varying.empty() ? "No input varies" : "New in every call: " + list_names(varying);
  if (weights_ > 0)
    text += fmt::format(". New in every run: {} of modules", format_count(weights_, "tensor"));
  return constants_.empty() ? text : text + ". Constant: " + list_names(constants_);
}

}  // namespace kernel_gate::audit
