#include "reporters/culprit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "gate/result/units.hpp"
#include "reporters/kernel_text.hpp"
#include "reporters/op_text.hpp"

namespace kernel_gate {
namespace {

constexpr double least_explained_share = 0.5;
constexpr double least_share = 0.1;
constexpr double least_offsetting_share = 0.2;
constexpr double most_named_share = 1.2;  // An op that replaces another can add many times the change.
constexpr std::size_t most_added = 3;

double share_of(const Row& row, const OpChange& change) {
  return row.share_of_change(change.added_seconds());
}

/// What an explanation leads with. Either may be null.
struct Lead {
  const Cause* cause = nullptr;
  const OpChange* change = nullptr;
};

Lead find_lead(const Row& row) {
  if (!row.explanation) return {};
  const auto& [ops, causes] = std::tie(row.explanation->ops, row.explanation->causes);
  const auto largest =
      std::ranges::find_if(ops, [](const OpChange& change) { return change.op().kind != OpKind::rest; });
  if (largest == ops.end()) return {};
  const double share = share_of(row, *largest);
  // An op may have added much more than its edit did, if it took another's place.
  if (!causes.empty() &&
      row.share_of_change(causes.front().added_seconds) >= std::max(least_share, std::min(share, 1.0) / 3)) {
    const auto own = std::ranges::find(ops, std::optional<std::size_t>(0), &OpChange::cause);
    return {&causes.front(), own == ops.end() || own->added_seconds() <= 0 ? nullptr : &*own};
  }
  return {nullptr, share >= least_share ? &*largest : nullptr};
}

const KernelChange* kernel_change_of(const Row& row, const OpChange* change) {
  if (change == nullptr || change->op().kernel.empty()) return nullptr;
  const auto found = std::ranges::find(row.kernel_changes, change->op().kernel,
                                       [](const KernelChange& kernel) { return kernel.head.name; });
  return found == row.kernel_changes.end() ? nullptr : &*found;
}

std::string describe_input(const InputChange& input) {
  return fmt::format("the {} `{}`, not `{}`", name_of(input.aspect), input.values.head, input.values.base);
}

std::string describe_op_change(const OpChange& change, const std::string& at) {
  const auto& [base, head] = change.sides;
  const std::string name = head.within.empty() ? fmt::format("`{}`", head.name)
                                               : fmt::format("`{}` in `{}`", head.name, head.within);
  if (base.calls == 0) {
    return fmt::format("{} was added{}{}", name, at,
                       change.input ? ", where the input now has " + describe_input(*change.input) : "");
  }
  if (format_calls(base.calls) != format_calls(head.calls)) {
    return fmt::format("Calls of {}{} went from {} to {}{}", name, at, format_calls(base.calls),
                       format_calls(head.calls),
                       change.input ? ", and it now gets " + describe_input(*change.input) : "");
  }
  if (change.input) return fmt::format("{}{} now gets {}", name, at, describe_input(*change.input));
  if (base.shapes != head.shapes)
    return fmt::format("{}{} now gets `{}`, not `{}`", name, at, head.shapes, base.shapes);
  return fmt::format("{}{} got slower", name, at);
}

std::string describe_op(const Lead& lead) {
  const Op& op = lead.change->op();
  if (op.kind == OpKind::wait)
    return "The host waits longer for the GPU, whose kernels the metric `device_time` would show";
  std::string at = op.source.file.empty() ? "" : fmt::format(" at `{}`", op.source.place());
  if (lead.cause != nullptr && !lead.cause->is_removed && lead.cause->source.place() == op.source.place())
    at = " there";
  if (!op.module.empty()) at += fmt::format(" (module `{}`{})", op.module, count_other_modules(op));
  if (op.kind != OpKind::outside_ops) return describe_op_change(*lead.change, at);
  return at.empty() ? "The time is outside any op, in the runtime or in native code"
                    : fmt::format("The time is in Python{}, outside any op", at);
}

std::string describe_amount(const Row& row, double seconds) {
  const double share = row.share_of_change(seconds);
  if (share > most_named_share)
    return fmt::format("{} a call, where the whole change is {}", format_added_time(seconds),
                       format_added_time(seconds / share));
  return fmt::format("{} a call, {} of the change", format_added_time(seconds),
                     share > 1 ? "all" : format_share(share));
}

std::string describe_lead(const Row& row, const Lead& lead) {
  if (lead.cause == nullptr)
    return fmt::format("{}: {}.", describe_op(lead), describe_amount(row, lead.change->added_seconds()));
  const Cause& cause = *lead.cause;
  return fmt::format("The {}cause is the {} `{}`: {}.{}", cause.is_certain ? "" : "likeliest ",
                     cause.is_removed ? "removal of base's" : "edit at", cause.source.place(),
                     describe_amount(row, cause.added_seconds),
                     lead.change == nullptr ? "" : " " + describe_op(lead) + ".");
}

std::string describe_unexplained(const Row& row, bool has_lead) {
  const double share = row.share_of_change(row.explanation->added_seconds());
  if (share >= least_explained_share)
    return has_lead ? "" : "No op stands out: the change is spread over many.";
  return fmt::format(
      "The profile's calls show {} of the change. {} a rare stall, or work in another thread or process.",
      share < 0.01 ? "none" : "only " + format_share(share), has_lead ? "The rest may be" : "Look for");
}

/// Without a culprit that has one, the first.
const KernelChange* shown_kernel_change(const Row& row) {
  const Lead lead = find_lead(row);
  if (lead.change != nullptr) return kernel_change_of(row, lead.change);
  const bool is_on_device = row.explanation && row.explanation->metric == MetricName::device_time;
  return is_on_device && !row.kernel_changes.empty() ? &row.kernel_changes.front() : nullptr;
}

ChangeLine line_of_sum(const Row& row, std::string word, double seconds) {
  return {format_share(row.share_of_change(seconds)), format_added_time(seconds), std::move(word)};
}

}  // namespace

const SourceLine* find_blamed_line(const Row& row) {
  const auto [cause, change] = find_lead(row);
  if (cause != nullptr && !cause->is_removed) return &cause->source;
  return change == nullptr || change->op().source.file.empty() ? nullptr : &change->op().source;
}

std::string describe_cause(const Row& row) {
  if (!row.explanation) return "";
  const Explanation& explanation = *row.explanation;
  const Lead lead = find_lead(row);
  const bool has_lead = lead.cause != nullptr || lead.change != nullptr;
  std::vector<std::string> sentences;
  if (has_lead) sentences.push_back(describe_lead(row, lead));
  sentences.push_back(
      explanation.problem.empty()
          ? describe_unexplained(row, has_lead)
          : fmt::format("No profile: {}. The verdict does not depend on it.", explanation.problem));
  if (const KernelChange* kernel = shown_kernel_change(row))
    sentences.push_back(describe_kernel_change(*kernel));
  if (explanation.metric == MetricName::time && row.metrics.front().name == MetricName::device_time)
    sentences.emplace_back("The added time is on the host, not on the GPU.");
  std::erase(sentences, "");
  return fmt::format("{}", fmt::join(sentences, " "));
}

std::string describe_in_full(const Row& row) {
  std::vector parts{row.message, describe_cause(row), row.log};
  std::erase(parts, "");
  return fmt::format("{}", fmt::join(parts, "\n"));
}

std::vector<std::string> list_edits(const Row& row) {
  if (find_lead(row).cause == nullptr) return {};
  std::vector<Cause> causes = row.explanation->causes;
  std::erase_if(causes,
                [&](const Cause& cause) { return row.share_of_change(cause.added_seconds) < least_share; });
  std::vector<std::string> lines;
  for (const auto& [source, is_removed, is_certain, seconds] : causes) {
    const std::string share =
        fmt::format(" ({}{})", is_certain ? "" : "perhaps ", format_share(row.share_of_change(seconds)));
    lines.push_back(fmt::format("{} {}{}  {}", is_removed ? '-' : '+', source.place(),
                                causes.size() > 1 ? share : "", source.text));
  }
  return lines;
}

std::vector<Advice> collect_explained(const Report& report) {
  std::vector<Advice> groups;
  std::map<std::pair<std::string, std::string>, std::size_t> index_by_cause;
  for (const Row* row : rows_by_urgency(report)) {
    if (!row->explanation || row->verdict != Verdict::slower) continue;
    const auto [cause, change] = find_lead(*row);
    std::string key =
        change == nullptr ? describe_cause(*row) : change->op().name + change->op().source.place();
    if (cause != nullptr) key = cause->source.place();
    const auto [entry, is_new] =
        index_by_cause.emplace(std::pair(row->configuration.workload, key), groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].rows.push_back(row);
  }
  return groups;
}

ChangeLine line_for(const Row& row, const OpChange& change) {
  const std::string base = format_calls(change.sides.base.calls);
  const std::string head = format_calls(change.sides.head.calls);
  return {format_share(share_of(row, change)),
          format_added_time(change.added_seconds()),
          label_of(change.op()),
          std::string(change.change()),
          base == head ? head : fmt::format("{} to {}", base, head),
          module_of(change.op()),
          change.op().source,
          change.is_touched};
}

std::vector<ChangeLine> main_changes(const Row& row) {
  const OpChange* lead = find_lead(row).change;
  if (lead == nullptr) return {};
  std::vector<ChangeLine> lines;
  double others = 0;
  const std::vector<OpChange>& ops = row.explanation->ops;
  for (const OpChange& change : ops) {
    const double share = share_of(row, change);
    const bool stands_out = (lines.size() < most_added && share >= least_share) ||
                            (&change == &ops.back() && share <= -least_offsetting_share);
    if (&change == lead || (stands_out && change.op().kind != OpKind::rest)) {
      lines.push_back(line_for(row, change));
    } else {
      others += change.added_seconds();
    }
  }
  const double whole = lead->added_seconds() / share_of(row, *lead);
  for (const auto& [word, seconds] :
       {std::pair("other ops", others), std::pair("unexplained", whole - row.explanation->added_seconds())}) {
    if (std::abs(seconds) >= 0.005 * whole) lines.push_back(line_of_sum(row, word, seconds));
  }
  return lines;
}

std::vector<std::string> describe_new_spills(const Row& row) {
  std::vector<std::string> sentences;
  for (const KernelChange& change : row.kernel_changes) {
    if (has_new_spills(change) && &change != shown_kernel_change(row))
      sentences.push_back(describe_kernel_change(change));
  }
  return sentences;
}

}  // namespace kernel_gate
