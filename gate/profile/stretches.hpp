#pragma once

#include <algorithm>
#include <span>

#include "gate/profile/sources.hpp"
#include "gate/worker/recording.hpp"

namespace kernel_gate {

/// A part of a call in which Python stayed on one line, and in one module.
struct Stretch {
  std::int64_t start = 0;
  std::int64_t end = 0;
  Place place;
  const SourceLine* generated = nullptr;  ///< Inductor's, which the place's line has called.
  std::int32_t callbacks = 0;
};

/// In order. They cover the call up to its return, so there is at least one.
std::vector<Stretch> stretches_of(const trace::Call& call, const Recording& recording, Sources& sources);

/// The nearest, if `time` is outside the call.
const Stretch& stretch_at(const std::vector<Stretch>& stretches, std::int64_t time);

/// Those of `events`, which are in order, that start between the two times.
template <typename Event>
std::span<const Event> starting_within(const std::vector<Event>& events, std::int64_t start,
                                       std::int64_t end) {
  return {std::ranges::lower_bound(events, start, {}, &Event::start),
          std::ranges::lower_bound(events, end, {}, &Event::start)};
}

/// A call's API calls, each with the work that it queued.
struct Launch {
  const trace::DeviceRecord* call = nullptr;
  std::vector<const trace::DeviceRecord*> work;
};

/// The GPU's clock can differ from the host's by microseconds, so work belongs to a call by its launch alone.
std::vector<Launch> launches_of(const trace::Call& call, const Recording& recording);

}  // namespace kernel_gate
