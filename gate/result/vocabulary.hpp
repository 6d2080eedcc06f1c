#pragma once

#include <array>
#include <optional>
#include <string_view>

// The fixed words of results and configuration files. Each list of names is in its enum's order.
namespace kernel_gate {

template <typename Enum>
struct Names;

enum class Outcome { pass, warn, fail };
template <>
struct Names<Outcome> {
  static constexpr std::array all{"pass", "warn", "fail"};
};

enum class Verdict {
  faster,
  equivalent,
  slower,
  inconclusive,
  broken,
  added,
  removed,
  incomparable,
  skipped
};
template <>
struct Names<Verdict> {
  static constexpr std::array all{"faster", "equivalent", "slower",       "inconclusive", "broken",
                                  "new",    "removed",    "incomparable", "skipped"};
};

/// What happened to a row, before any policy is applied to it.
enum class Status {
  measured,
  broken_at_head,
  broken_at_base,
  broken_on_both,
  added,
  removed,
  incomparable,
  unreachable,  ///< Its GPU or its runner is absent or not answering.
  unsupported,  ///< It cannot be run on this machine, or with these flags.
  untouched,    ///< The change touches none of its `paths`.
  unmet,        ///< No machine of the run has what it `requires`.
};
template <>
struct Names<Status> {
  static constexpr std::array all{"measured",    "broken_at_head", "broken_at_base", "broken_on_both",
                                  "new",         "removed",        "incomparable",   "unreachable",
                                  "unsupported", "untouched",      "unmet"};
};

enum class Outputs { match, differ, unchecked };
template <>
struct Names<Outputs> {
  static constexpr std::array all{"match", "differ", "unchecked"};
};

enum class Reaction { fail, warn, ignore };
template <>
struct Names<Reaction> {
  static constexpr std::array all{"fail", "warn", "ignore"};
};

enum class Device { cpu, cuda, automatic };
template <>
struct Names<Device> {
  static constexpr std::array all{"cpu", "cuda", "auto"};
};

enum class MetricName { time, device_time };
template <>
struct Names<MetricName> {
  static constexpr std::array all{"time", "device_time"};
};

/// How a metric was timed.
enum class Clock { own_time, wall_time, synchronised_wall_time, cupti, cuda_events, reported };
template <>
struct Names<Clock> {
  static constexpr std::array all{"own_time", "wall_time",   "synchronised_wall_time",
                                  "cupti",    "cuda_events", "reported"};
};

enum class OpKind {
  op,
  outside_ops,  ///< Python, or a native workload's own code.
  wait,         ///< For the GPU, after the call has returned.
  rest,         ///< The sum of those too small to list.
};
template <>
struct Names<OpKind> {
  static constexpr std::array all{"op", "outside_ops", "wait", "rest"};
};

enum class Bound { memory, compute, launch };
template <>
struct Names<Bound> {
  static constexpr std::array all{"memory", "compute", "launch"};
};

enum class MemoryPlace { host, device };
template <>
struct Names<MemoryPlace> {
  static constexpr std::array all{"host", "device"};
};

/// What a pass claims besides its times and outputs.
enum class Claim {
  own_code,    ///< Each side ran its own code, with its own dependencies and generated files.
  same_work,   ///< Both did the same work, in every call.
  fair_judge,  ///< The change did not keep itself from being measured.
};
template <>
struct Names<Claim> {
  static constexpr std::array all{"own_code", "same_work", "fair_judge"};
};

/// A time that the steady calls of a quiet process do not show.
enum class CostKind {
  first_calls,  ///< What they take beyond steady ones, with warm caches.
  compilation,  ///< The first call, with empty caches.
  all_cores,    ///< A call on all cores, with the allocator's own settings.
};
template <>
struct Names<CostKind> {
  static constexpr std::array all{"first_calls", "compilation", "all_cores"};
};

/// Where a run's time goes.
enum class RunStage { waiting, copying, building, starting, checking, timing, other_costs, profiling };
template <>
struct Names<RunStage> {
  static constexpr std::array all{"waiting",  "copying", "building",    "starting",
                                  "checking", "timing",  "other_costs", "profiling"};
};

enum class BisectFinding {
  commit,
  creep,         ///< No one commit is credibly slower than its parent.
  unmeasurable,  ///< The commits inside the range are broken.
  nothing,       ///< BAD is not credibly slower than GOOD.
};
template <>
struct Names<BisectFinding> {
  static constexpr std::array all{"commit", "creep", "unmeasurable", "nothing"};
};

enum class WorkloadEdit { added, removed, renamed, edited };
template <>
struct Names<WorkloadEdit> {
  static constexpr std::array all{"added", "removed", "renamed", "edited"};
};

template <typename Enum>
constexpr std::string_view name_of(Enum value) {
  return Names<Enum>::all.at(static_cast<std::size_t>(value));
}

template <typename Enum>
constexpr std::optional<Enum> from_name(std::string_view name) {
  for (std::size_t index = 0; index < Names<Enum>::all.size(); ++index) {
    if (name == Names<Enum>::all.at(index)) return static_cast<Enum>(index);
  }
  return std::nullopt;
}

}  // namespace kernel_gate
