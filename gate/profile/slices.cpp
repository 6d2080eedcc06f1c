#include "gate/profile/slices.hpp"

#include "gate/profile/op_work.hpp"
#include "gate/worker/kernel_name.hpp"

namespace kernel_gate {
namespace {

constexpr std::size_t most_calls = 3;
constexpr std::size_t most_lines_a_call = 20'000;

class Slicer {
 public:
  Slicer(const Recording& recording, Sources& sources, std::int64_t origin)
      : recording_(recording), sources_(sources), origin_(origin) {}

  void add_call(const trace::Call& call) {
    stretches_ = stretches_of(call, recording_, sources_);
    add("calls", "call", call.start, call.finished).source.clear();
    for (const Stretch& stretch :
         std::span(stretches_).first(std::min(stretches_.size(), most_lines_a_call))) {
      const SourceLine* line = stretch.generated != nullptr ? stretch.generated : stretch.place.source;
      if (line != nullptr) add("lines", line->text, stretch.start, stretch.end);
    }
    for (const OpEvent& op : starting_within(recording_.ops, call.start, call.returned))
      add("ops", recording_.forms[op.form].name, op.start, op.end).shapes =
          describe_operands(recording_.forms[op.form]);
    for (const Launch& launch : launches_of(call, recording_)) add_launch(launch);
  }

  std::vector<TraceSlice> slices;

 private:
  TraceSlice& add(std::string track, std::string name, std::int64_t start, std::int64_t end) {
    const SourceLine* line = stretch_at(stretches_, start + (end - start) / 2).place.source;
    return slices.emplace_back(TraceSlice{.track = std::move(track),
                                          .name = std::move(name),
                                          .source = line == nullptr ? "" : line->place(),
                                          .start = static_cast<double>(start - origin_) * 1e-9,
                                          .seconds = static_cast<double>(end - start) * 1e-9});
  }

  TraceSlice& add(std::string track, const trace::DeviceRecord& record) {
    return add(std::move(track), kernel_name(recording_.names.at(static_cast<std::size_t>(record.name))),
               record.start, record.end);
  }

  void add_launch(const Launch& launch) {
    const std::int64_t flow = launch.work.empty() ? 0 : launch.call->correlation;
    add("CUDA calls", *launch.call).flow = flow;
    const std::string source = slices.back().source;
    for (const trace::DeviceRecord* work : launch.work) {
      TraceSlice& slice = add("GPU stream " + std::to_string(work->stream), *work);
      slice.source = source;
      slice.flow = work == launch.work.front() ? flow : 0;
      slice.is_on_device = true;
    }
  }

  const Recording& recording_;
  Sources& sources_;
  std::int64_t origin_;
  std::vector<Stretch> stretches_;
};

}  // namespace

std::vector<TraceSlice> slices_of(const Recording& recording, Sources& sources) {
  std::vector<trace::Call> calls = recording.calls;
  std::erase_if(calls, [](const trace::Call& call) { return call.kind != trace::CallKind::with_ops; });
  if (calls.empty()) return {};
  const auto last = std::span(calls).last(std::min(calls.size(), most_calls));
  Slicer slicer(recording, sources, last.front().start);
  for (const trace::Call& call : last) slicer.add_call(call);
  return std::move(slicer.slices);
}

}  // namespace kernel_gate
