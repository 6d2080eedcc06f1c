#include "gate/config/node.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "gate/result/usage_error.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> costs(to.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = costs[0]++;
    for (std::size_t column = 1; column <= to.size(); ++column) {
      const std::size_t replaced = diagonal + (letter == to[column - 1] ? 0 : 1);
      diagonal = costs[column];
      costs[column] = std::min({replaced, costs[column] + 1, costs[column - 1] + 1});
    }
  }
  return costs.back();
}

}  // namespace

void Node::refuse(std::string_view problem) const {
  throw UsageError(fmt::format("{}: {}", where, problem));
}

std::string Node::scalar(std::string_view example) const {
  std::string value = text;
  for (const char* quote : {"“", "”", "‘", "’"}) {
    if (!quoted && value.starts_with(quote)) value.erase(0, std::string_view(quote).size());
    if (!quoted && value.ends_with(quote)) value.resize(value.size() - std::string_view(quote).size());
  }
  value = trim(value);
  if (kind != Kind::scalar || value.empty())
    refuse(fmt::format("'{}' needs one value, such as {}.", key, example));
  return value;
}

std::vector<Node> Node::items() const {
  if (kind == Kind::empty) return {};
  std::vector<Node> found = kind == Kind::list ? children : std::vector{*this};
  for (Node& item : found) item.key = key;
  return found;
}

std::vector<Node> Node::words(std::string_view example) const {
  std::vector<Node> found;
  for (const Node& item : items()) {
    std::string joined = item.scalar(example);
    std::ranges::replace_if(
        joined, [](char c) { return std::string_view(",;[]\t\n").find(c) != std::string::npos; }, ' ');
    for (std::string& word : split(joined, ' ')) {
      found.push_back({.kind = Kind::scalar, .where = item.where, .key = key, .text = std::move(word)});
    }
  }
  if (found.empty()) refuse(fmt::format("'{}' is empty. Give at least one value, such as {}.", key, example));
  return found;
}

std::string canonical_name(std::string_view name) {
  return replace_all(replace_all(lower_case(trim(name)), "-", "_"), " ", "_");
}

std::string suggest(std::string_view name, std::span<const std::string_view> known) {
  const std::string typed = canonical_name(name.substr(0, 64));
  const auto distance = [&](std::string_view candidate) {
    return edit_distance(typed, canonical_name(candidate));
  };
  const auto closest = std::ranges::min_element(known, {}, distance);
  if (distance(*closest) <= std::max<std::size_t>(1, closest->size() / 3)) {
    return fmt::format("Did you mean '{}'?", *closest);
  }
  return fmt::format("Use one of: {}.", fmt::join(known, ", "));
}

}  // namespace kernel_gate
