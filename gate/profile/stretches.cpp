#include "gate/profile/stretches.hpp"

#include <unordered_map>

namespace kernel_gate {

std::vector<Stretch> stretches_of(const trace::Call& call, const Recording& recording, Sources& sources) {
  struct Known {
    const SourceLine* line = nullptr;
    bool is_generated = false;
  };
  std::unordered_map<std::int64_t, Known> known;  // A loop can leave millions of marks.
  constexpr std::int32_t deepest = 10'000;
  std::vector<Place> frames(1);  // By depth.
  std::vector<const std::string*> modules;
  for (const std::string& path : recording.modules) modules.push_back(sources.module(path));
  std::vector<Stretch> stretches{{.start = call.start}};
  auto mark = std::ranges::lower_bound(recording.marks, call.start, {}, &trace::LineMark::time);
  for (; mark != recording.marks.end() && mark->time < call.returned; ++mark) {
    const auto [entry, is_new] =
        known.try_emplace(std::int64_t{mark->file} * (std::int64_t{1} << 32U) + mark->line);
    if (is_new && mark->file != trace::no_name) {
      const fs::path file = recording.names.at(static_cast<std::size_t>(mark->file));
      entry->second = {sources.line(file, mark->line), sources.is_generated(file)};
    }
    const auto [line, is_generated] = entry->second;
    const auto depth = static_cast<std::size_t>(std::clamp(mark->depth, 0, deepest));
    frames.resize(std::min(frames.size(), depth + 1));
    while (frames.size() <= depth) frames.push_back({.caller = sources.as_caller(frames.back())});
    frames.back() = is_generated && depth > 0 ? frames[depth - 1] : Place{line, frames.back().caller};
    frames.back().module =
        mark->module == trace::no_name ? nullptr : modules.at(static_cast<std::size_t>(mark->module));
    stretches.back().end = mark->time;
    stretches.push_back({.start = mark->time,
                         .place = frames.back(),
                         .generated = is_generated ? line : nullptr,
                         .callbacks = mark->callbacks});
  }
  stretches.back().end = call.returned;
  stretches.back().callbacks = std::min(stretches.back().callbacks, 1);  // The rest came after the call.
  return stretches;
}

const Stretch& stretch_at(const std::vector<Stretch>& stretches, std::int64_t time) {
  const auto next = std::ranges::upper_bound(stretches, time, {}, &Stretch::start);
  return next == stretches.begin() ? *next : *(next - 1);
}

std::vector<Launch> launches_of(const trace::Call& call, const Recording& recording) {
  constexpr std::int64_t clock_slack = 1'000'000;
  std::vector<Launch> launches;
  std::unordered_map<std::uint32_t, std::size_t> by_correlation;
  for (const trace::DeviceRecord& record : starting_within(recording.device, call.start, call.returned)) {
    if (record.event == trace::DeviceEvent::api_call &&
        by_correlation.emplace(record.correlation, launches.size()).second)
      launches.push_back({&record});
  }
  for (const trace::DeviceRecord& record :
       starting_within(recording.device, call.start - clock_slack, call.finished + clock_slack)) {
    const auto launch = by_correlation.find(record.correlation);
    if (record.event != trace::DeviceEvent::api_call && launch != by_correlation.end())
      launches[launch->second].work.push_back(&record);
  }
  return launches;
}

}  // namespace kernel_gate
