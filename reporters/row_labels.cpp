// Names for rows.
#include <fmt/format.h>

#include <algorithm>

#include "gate/result/units.hpp"
#include "gate/system/text.hpp"
#include "reporters/summary.hpp"

namespace kernel_gate {
namespace {

std::vector<std::string> axes_of(const Row& row) {
  const Configuration& axes = row.configuration;
  return {axes.runtime, axes.is_of_suite() ? "" : axes.dtype,
          format_count(static_cast<std::size_t>(axes.threads), "thread"), std::string(name_of(axes.device)),
          axes.runner.empty() ? "" : "on " + axes.runner};
}

/// A suite's row is named by a function or a test, and then by `name=value` pairs, whose values may have
/// spaces.
std::vector<std::string> terms_of(const std::string& name) {
  std::vector<std::string> terms;
  for (const std::string& word : split(name, ' ')) {
    if (terms.empty() || mentions(word, "=")) {
      terms.push_back(word);
    } else {
      terms.back() += " " + word;
    }
  }
  return terms;
}

/// By file, the terms that all of its rows have, if each has others too.
std::map<std::string, std::vector<std::string>> find_shared_terms(const Report& report) {
  std::map<std::string, std::vector<std::string>> shared;
  std::map<std::string, std::size_t> fewest;
  for (const Row& row : report.rows) {
    const Configuration& named = row.configuration;
    if (!named.is_of_suite() || !named.case_name) continue;
    const std::vector<std::string> terms = terms_of(*named.case_name);
    std::erase_if(shared.emplace(named.workload, terms).first->second,
                  [&](const std::string& term) { return std::ranges::count(terms, term) == 0; });
    std::size_t& least = fewest.emplace(named.workload, terms.size()).first->second;
    least = std::min(least, terms.size());
  }
  std::erase_if(shared, [&](const auto& entry) {
    return entry.second.empty() || entry.second.size() >= fewest.at(entry.first);
  });
  return shared;
}

}  // namespace

RowLabels::RowLabels(const Report& report) : shared_terms_(find_shared_terms(report)) {
  if (report.rows.empty()) return;
  const std::vector<std::string> first = axes_of(report.rows.front());
  varies_.resize(first.size());
  for (const Row& row : report.rows) {
    const std::vector<std::string> axes = axes_of(row);
    for (std::size_t axis = 0; axis < axes.size(); ++axis)
      varies_[axis] = varies_[axis] || axes[axis] != first[axis];
  }
  std::vector<std::string> shared;
  for (std::size_t axis = 0; axis < first.size(); ++axis) {
    if (!varies_[axis] && !first[axis].empty()) shared.push_back(first[axis]);
  }
  common_ = fmt::format("{}", fmt::join(shared, ", "));
}

std::string RowLabels::variant(const Row& row) const {
  std::vector<std::string> parts;
  const Configuration& named = row.configuration;
  if (named.case_name || named.is_of_suite()) parts.push_back(named.case_name.value_or("the whole file"));
  if (const auto shared = shared_terms_.find(named.workload);
      shared != shared_terms_.end() && named.is_of_suite()) {
    std::vector<std::string> terms = terms_of(parts.front());
    std::erase_if(terms,
                  [&](const std::string& term) { return std::ranges::count(shared->second, term) > 0; });
    parts.front() = fmt::format("{}", fmt::join(terms, " "));
  }
  if (!named.is_of_suite()) parts.push_back(fmt::format("batch {}", named.batch_size));
  const std::vector<std::string> axes = axes_of(row);
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    if (varies_[axis] && !axes[axis].empty()) parts.push_back(axes[axis]);
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string RowLabels::variants(const Advice& advice) const {
  const std::size_t others = advice.rows.size() - 1;
  return variant(advice.first()) + (others > 0 ? fmt::format(", and {} more", others) : "");
}

}  // namespace kernel_gate
