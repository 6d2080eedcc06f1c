#include "reporters/profile_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <map>

#include "gate/result/units.hpp"
#include "reporters/op_text.hpp"

namespace kernel_gate {
namespace {

constexpr double least_shown_share = 0.002;
constexpr double least_hot_share = 0.03;
constexpr double least_idle_share_to_explain = 0.2;
constexpr double least_share_to_sum_up = 0.25;
constexpr std::size_t most_named = 3;

std::string counted(double count, std::string_view one, std::string_view several) {
  const std::string figure = format_calls(count);
  return fmt::format("{} {}", figure, figure == "1" ? one : several);
}

/// The largest by `figure`, with their lines.
std::string name_largest(const Profile& profile, double ProfiledOp::*figure, std::string (*format)(double)) {
  std::vector<const ProfiledOp*> ops;
  for (const ProfiledOp& entry : profile.ops) {
    if (entry.*figure > 0 && entry.op.kind != OpKind::wait) ops.push_back(&entry);
  }
  std::ranges::stable_sort(ops, std::greater(), figure);
  ops.resize(std::min(ops.size(), most_named));
  std::vector<std::string> names;
  for (const ProfiledOp* entry : ops) {
    const std::string place = entry->op.source.place();
    names.push_back(fmt::format("`{}`{} ({})", entry->op.name,
                                place.empty() ? "" : fmt::format(" at `{}`", place), format(entry->*figure)));
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

/// A model's time is spread over many lines and modules, but over few ops.
std::string sum_up_by_name(const Profile& profile) {
  constexpr std::size_t most_summed = 5;
  std::map<std::string, double> by_name;
  for (const ProfiledOp& entry : profile.ops) by_name[entry.op.name] += entry.op.seconds;
  std::vector<std::pair<std::string, double>> sums(by_name.begin(), by_name.end());
  std::ranges::stable_sort(sums, std::greater(), [](const auto& sum) { return sum.second; });
  sums.resize(std::min(sums.size(), most_summed));
  std::vector<std::string> parts;
  for (const auto& [name, seconds] : sums)
    parts.push_back(fmt::format("`{}` {}", name, format_share(seconds / profile.whole_seconds())));
  return fmt::format(" Over all lines, the largest are {}.", fmt::join(parts, ", "));
}

}  // namespace

std::span<const ProfiledOp> shown_ops(const Profile& profile, std::size_t most) {
  const auto count = std::ranges::count_if(profile.ops, [&](const ProfiledOp& entry) {
    return entry.op.seconds >= least_shown_share * profile.whole_seconds();
  });
  return std::span(profile.ops).first(std::min(most, static_cast<std::size_t>(count)));
}

std::string describe_call(const Profile& profile) {
  std::vector<std::string> peaks;
  for (const auto& [place, bytes] : profile.peak_bytes)
    peaks.push_back(fmt::format("{} on the {}", format_bytes(bytes), name_of(place)));
  return fmt::format("{} a call; {} traced.{}", format_time(profile.seconds),
                     format_count(profile.traced_calls, "call"),
                     peaks.empty() ? "" : fmt::format(" Peak memory: {}.", fmt::join(peaks, ", ")));
}

std::string describe_cost(const Profile& profile, const ProfileRun& run) {
  if (profile.configuration.is_of_suite() || profile.configuration.batch_size <= 0) return "";
  const std::string time =
      format_time(1e6 * profile.seconds / static_cast<double>(profile.configuration.batch_size));
  if (!run.price_an_hour) return fmt::format("A million items take {}.", time);
  return fmt::format("A million items take {}, and cost {} at {} an hour.", time,
                     format_figure(run.cost_of(profile)), *run.price_an_hour);
}

std::string describe_remainder(const Profile& profile, std::size_t most) {
  std::size_t count = 0;
  double seconds = 0;
  for (const ProfiledOp& entry : std::span(profile.ops).subspan(shown_ops(profile, most).size())) {
    count += entry.op.seconds > 0 ? 1 : 0;
    seconds += entry.op.seconds;
  }
  const auto part = [&](double time) {
    return fmt::format("{} ({})", format_time(time), format_share(time / profile.whole_seconds()));
  };
  std::vector<std::string> parts;
  if (count > 0) parts.push_back(fmt::format("{} in {} smaller", part(seconds), count));
  if (profile.device) parts.push_back(part(profile.idle_seconds()) + " with the GPU idle");
  const double left = profile.unaccounted_seconds();
  if (std::abs(left) >= least_shown_share * profile.whole_seconds())
    parts.push_back(left > 0 ? part(left) + " unaccounted for"
                             : fmt::format("the ops' times still hold {} of tracing's cost", part(-left)));
  if (parts.empty()) return "";
  return fmt::format(
      "The rest: {}.{}", fmt::join(parts, "; "),
      seconds > least_share_to_sum_up * profile.whole_seconds() ? sum_up_by_name(profile) : "");
}

std::vector<std::string> describe_device(const Profile& profile) {
  if (!profile.device) return {};
  const DeviceSummary& device = *profile.device;
  const double launches = device.kernels + device.copies;
  if (launches == 0) return {"It runs nothing on the GPU. To see its ops, pass `--device cpu`."};
  std::vector<std::string> sentences{
      fmt::format("The GPU is busy for {}, with {} and {}{}. Gaps around launches take {}, or {} each.",
                  format_time(device.busy_seconds), counted(device.kernels, "kernel", "kernels"),
                  counted(device.copies, "copy or memset", "copies or memsets"),
                  device.copies > 0 ? fmt::format(" ({})", format_time(device.copy_seconds)) : "",
                  format_time(profile.idle_seconds()), format_time(profile.idle_seconds() / launches))};
  if (device.synchronisations > 0) {
    sentences.push_back(fmt::format("The host waits {} in {}: {}.",
                                    format_time(device.synchronisation_seconds),
                                    counted(device.synchronisations, "synchronisation", "synchronisations"),
                                    name_largest(profile, &ProfiledOp::synchronisations, format_calls)));
  }
  if (profile.idle_seconds() > least_idle_share_to_explain * profile.whole_seconds())
    sentences.push_back(fmt::format("The host spends most on {}.",
                                    name_largest(profile, &ProfiledOp::host_seconds, format_time)));
  return sentences;
}

std::string describe_work(const DeviceWork& work) {
  const auto& counters = work.counters;
  return fmt::format(
      "{}, {}{}: {}", format_time(work.seconds), counted(work.calls, "launch", "launches"),
      counters ? fmt::format(", DRAM {}, SM {}, occupancy {}", format_share(counters->dram_throughput),
                             format_share(counters->sm_throughput), format_share(counters->occupancy))
               : "",
      work.name);
}

std::vector<Cells> tabulate_limits(const Profile& profile, std::size_t most) {
  std::vector<Cells> lines{{"#", "op", "2x", "5x", "infinite", "operations", "bytes", "roofline"}};
  for (const ProfiledOp& entry : shown_ops(profile, most)) {
    const Op& op = entry.op;
    if (op.seconds < least_hot_share * profile.whole_seconds() && lines.size() > 1) break;
    Cells cells{std::to_string(lines.size()), op.name};
    for (const double factor : {2.0, 5.0, std::numeric_limits<double>::infinity()})
      cells.push_back(format_share(profile.gain_from(op, factor)));
    const Roof roof = op.roof.value_or(Roof{});
    cells.insert(cells.end(), {roof.operations > 0 ? format_amount(roof.operations, "FLOP") : "",
                               roof.bytes > 0 ? format_amount(roof.bytes, "B") : "", describe_roof(op)});
    lines.push_back(std::move(cells));
  }
  return lines;
}

}  // namespace kernel_gate
