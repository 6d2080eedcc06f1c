#include <algorithm>
#include <cmath>
#include <limits>

#include "gate/result/json_writing.hpp"
#include "gate/result/profile.hpp"

namespace kernel_gate {
namespace {

using namespace json_writing;

Json write_source(const SourceLine& source) {
  if (source.file.empty()) return {};
  return {{"file", source.file}, {"line", source.line}, {"text", source.text}};
}

Json write_roof(const Roof& roof) {
  return {{"bound", name_of(roof.bound)},
          {"operations", roof.operations},
          {"bytes", roof.bytes},
          {"limit_seconds", roof.limit_seconds}};
}

Json write_bandwidth(const Peaks::Bandwidth& bandwidth) {
  return {{"bytes", bandwidth.bytes}, {"bytes_per_second", bandwidth.bytes_a_second}};
}

Json write_peaks(const Peaks& peaks) {
  return {{"operations_per_second", peaks.operations_a_second},
          {"bandwidths", list_of(peaks.bandwidths, write_bandwidth)},
          {"launch_seconds", peaks.launch_seconds}};
}

Json write_suggestion(const Suggestion& suggestion) {
  return {{"rule", suggestion.rule},
          {"finding", suggestion.finding},
          {"fix", suggestion.fix},
          {"link", suggestion.link},
          {"source", write_source(suggestion.source)},
          {"most_gain", suggestion.most_gain}};
}

/// What names the op, then `figures`.
Json write_op(const Op& op, const Json& figures) {
  Json json{{"name", op.name},     {"kind", name_of(op.kind)}, {"within", op.within},
            {"module", op.module}, {"modules", op.modules},    {"source", write_source(op.source)}};
  json.update(figures);
  json["roofline"] = or_null(op.roof, write_roof);
  return json;
}

Json write_input(const InputChange& input) {
  return {{"differs_in", name_of(input.aspect)}, {"base", input.values.base}, {"head", input.values.head}};
}

Json write_kernel(const Kernel& kernel) {
  return {{"name", kernel.name},
          {"code", kernel.code},
          {"grid", kernel.grid},
          {"block", kernel.block},
          {"shared_bytes", kernel.shared_bytes},
          {"registers", kernel.registers},
          {"spilled_bytes", kernel.spilled_bytes},
          {"occupancy", kernel.occupancy},
          {"instructions", kernel.instructions},
          {"float64_instructions", kernel.float64_instructions},
          {"tensor_instructions", kernel.tensor_instructions}};
}

Json write_kernel_change(const KernelChange& change) {
  return {{"base", write_kernel(change.base)}, {"head", write_kernel(change.head)}};
}

Json write_counters(const Counters& counters) {
  return {{"dram_throughput", counters.dram_throughput},
          {"sm_throughput", counters.sm_throughput},
          {"occupancy", counters.occupancy}};
}

Json write_work(const DeviceWork& work) {
  return {{"name", work.name},
          {"calls", work.calls},
          {"seconds", work.seconds},
          {"counters", or_null(work.counters, write_counters)}};
}

Json write_device(const Profile& profile) {
  if (!profile.device) return {};
  const DeviceSummary& device = *profile.device;
  return {{"busy_seconds", device.busy_seconds},
          {"idle_seconds", profile.idle_seconds()},
          {"kernels", device.kernels},
          {"copies", device.copies},
          {"copy_seconds", device.copy_seconds},
          {"synchronisations", device.synchronisations},
          {"synchronisation_seconds", device.synchronisation_seconds}};
}

Json write_profile(const Profile& profile) {
  Json ops = Json::array();
  for (const auto& [op, host_seconds, synchronisations, work] : profile.ops) {
    const Json gains{{"2x", profile.gain_from(op, 2)},
                     {"5x", profile.gain_from(op, 5)},
                     {"infinite", profile.gain_from(op, std::numeric_limits<double>::infinity())}};
    ops.push_back(write_op(op, {{"seconds", op.seconds},
                                {"calls", op.calls},
                                {"shapes", op.shapes},
                                {"host_seconds", host_seconds},
                                {"synchronisations", synchronisations},
                                {"kernels", list_of(work, write_work)},
                                {"amdahl", gains}}));
  }
  Json memory = Json::object();
  for (const auto& [place, bytes] : profile.peak_bytes) memory[std::string(name_of(place))] = bytes;
  return write_configuration(profile.configuration,
                             {{"problem", profile.problem},
                              {"log", profile.log},
                              {"seconds", profile.seconds},
                              {"unaccounted_seconds", profile.unaccounted_seconds()},
                              {"traced_calls", profile.traced_calls},
                              {"memory", std::move(memory)},
                              {"gpu", write_device(profile)},
                              {"peaks", or_null(profile.peaks, write_peaks)},
                              {"ops", std::move(ops)},
                              {"suggestions", list_of(profile.suggestions, write_suggestion)},
                              {"notes", profile.notes}});
}

/// One process of a trace. Perfetto drops a slice that overlaps another without nesting in it, so such a
/// slice goes to a further track of the same name.
class TraceProcess {
 public:
  TraceProcess(Json& events, std::size_t id, const std::string& name) : events_(events), id_(id) {
    events_.push_back({{"ph", "M"}, {"name", "process_name"}, {"pid", id_}, {"args", {{"name", name}}}});
  }

  /// In order of their start, outer ones first.
  void add(const TraceSlice& slice) {
    const std::int64_t start = std::llround(slice.start * 1e9);
    const std::int64_t length = std::llround(slice.seconds * 1e9);
    Json event{{"ph", "X"},
               {"name", slice.name},
               {"pid", id_},
               {"tid", track_for(slice.track, start, start + length)},
               {"ts", static_cast<double>(start) / 1000}};
    if (slice.flow != 0) {
      Json& arrow = events_.emplace_back(event);
      arrow.update({{"ph", slice.is_on_device ? "f" : "s"},
                    {"name", "launch"},
                    {"cat", "launch"},
                    {"bp", "e"},
                    {"id", (static_cast<std::int64_t>(id_) << 32U) + slice.flow}});
    }
    event.update({{"dur", static_cast<double>(length) / 1000}, {"args", Json::object()}});
    if (!slice.source.empty()) event["args"]["source"] = slice.source;
    if (!slice.shapes.empty()) event["args"]["shapes"] = slice.shapes;
    events_.insert(events_.end() - (slice.flow != 0 ? 1 : 0), std::move(event));
  }

 private:
  struct Track {
    std::string name;
    std::vector<std::int64_t> open_until;
  };

  std::size_t track_for(const std::string& name, std::int64_t start, std::int64_t end) {
    constexpr std::size_t ids_a_process = 1000;
    for (std::size_t index = 0;; ++index) {
      const std::size_t id = id_ * ids_a_process + index;
      if (index == tracks_.size()) {
        tracks_.push_back({name});
        events_.push_back(
            {{"ph", "M"}, {"name", "thread_name"}, {"pid", id_}, {"tid", id}, {"args", {{"name", name}}}});
      }
      if (tracks_[index].name != name) continue;
      std::vector<std::int64_t>& open = tracks_[index].open_until;
      while (!open.empty() && open.back() <= start) open.pop_back();
      if (!open.empty() && open.back() < end) continue;
      open.push_back(end);
      return id;
    }
  }

  Json& events_;
  std::size_t id_;
  std::vector<Track> tracks_;
};

}  // namespace

void json_writing::add_explanation(Json& json, const Row& row) {
  json["ops"] = Json::array();
  if (!row.kernel_changes.empty()) json["kernels"] = list_of(row.kernel_changes, write_kernel_change);
  if (!row.explanation) return;
  const Explanation& explanation = *row.explanation;
  for (const OpChange& change : explanation.ops) {
    const auto& [base, head] = change.sides;
    json["ops"].push_back(write_op(change.op(), {{"base", base.seconds},
                                                 {"head", head.seconds},
                                                 {"change", change.change()},
                                                 {"share", row.share_of_change(change.added_seconds())},
                                                 {"calls", {{"base", base.calls}, {"head", head.calls}}},
                                                 {"shapes", {{"base", base.shapes}, {"head", head.shapes}}},
                                                 {"kernel", change.op().kernel},
                                                 {"touched", change.is_touched},
                                                 {"input", or_null(change.input, write_input)},
                                                 {"cause", or_null(change.cause)}}));
  }
  Json causes = Json::array();
  for (const Cause& cause : explanation.causes) {
    causes.push_back({{"source", write_source(cause.source)},
                      {"removed", cause.is_removed},
                      {"certain", cause.is_certain},
                      {"seconds", cause.added_seconds},
                      {"share", row.share_of_change(cause.added_seconds)}});
  }
  json["profile"] = {
      {"problem", explanation.problem},
      {"metric", name_of(explanation.metric)},
      {"base", explanation.measured.base},
      {"head", explanation.measured.head},
      {"causes", std::move(causes)},
      {"unexplained", explanation.ops.empty() ? 1 : 1 - row.share_of_change(explanation.added_seconds())},
      {"peaks", or_null(explanation.peaks, write_peaks)},
      {"suggestions", list_of(explanation.suggestions, write_suggestion)},
      {"duration_seconds", explanation.seconds_taken}};
}

std::string write_profile_json(const ProfileRun& run) {
  Json results = Json::array();
  for (const Profile& profile : run.profiles)
    results.emplace_back(write_profile(profile))["cost_per_million"] = or_null(run.cost_of(profile));
  return as_text({{"machine", write_machine(run.machine)},
                  {"revision", write_revision(run.revision)},
                  {"warnings", run.warnings},
                  {"price_per_hour", or_null(run.price_an_hour)},
                  {"results", std::move(results)}});
}

std::string write_trace_json(const ProfileRun& run) {
  Json events = Json::array();
  std::size_t count = 0;
  for (const Profile& profile : run.profiles) {
    TraceProcess process(events, ++count, profile.configuration.key());
    std::vector<TraceSlice> slices = profile.slices;
    std::ranges::stable_sort(slices, {},
                             [](const TraceSlice& slice) { return std::pair(slice.start, -slice.seconds); });
    for (const TraceSlice& slice : slices) process.add(slice);
  }
  return as_text({{"displayTimeUnit", "ns"}, {"traceEvents", std::move(events)}}, -1);
}

}  // namespace kernel_gate
