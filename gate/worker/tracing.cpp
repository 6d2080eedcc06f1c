#include "gate/worker/tracing.hpp"

#include <nlohmann/json.hpp>

#include "gate/worker/sandboxed_files.hpp"

namespace kernel_gate {
namespace {

using Json = nlohmann::json;

}  // namespace

TracerTraits start_trace(WorkerProcess& worker, const std::vector<std::string>& paths) {
  const Json reply = worker.request("starting the profiler", {{"do", "start_trace"}, {"paths", paths}});
  return {reply.at("hides_lines"), reply.at("can_omit_ops")};
}

double trace_block(WorkerProcess& worker, const TracedBlock& block) {
  return worker
      .request("a traced call", {{"do", "trace_block"},
                                 {"calls", block.calls},
                                 {"clock", block.clock},
                                 {"cold_l2", block.cold_l2},
                                 {"warm_calls", block.warm_calls},
                                 {"kind", block.kind}})
      .at("seconds");
}

Recording stop_trace(WorkerProcess& worker) {
  const Descriptor file = memory_file();
  const Json reply = worker.request("stopping the profiler", {{"do", "stop_trace"}}, {file.get()});
  try {
    Recording recording = read_recording(file.read_at(0, file.file_size()));
    if (!reply.contains("file")) return recording;
    const std::string text =
        take_trace_file(reply.at("file").get<std::string>(), worker.launcher().server.sandbox.get());
    add_ops(recording, text, reply.value("start", std::int64_t{0}));
    recording.stack_traces = reply.value("stack_traces", recording.stack_traces);
    recording.modules = reply.value("modules", recording.modules);
    return recording;
  } catch (const std::runtime_error& error) {
    worker.fail({error.what()});
  }
}

std::optional<Peaks> measure_peaks(WorkerProcess& worker, const std::set<std::string>& dtypes) {
  const Json reply =
      worker.request("measuring the machine's peaks", {{"do", "measure_peaks"}, {"dtypes", dtypes}});
  if (reply.empty()) return std::nullopt;
  Peaks peaks{.launch_seconds = reply.at("launch")};
  reply.at("operations").get_to(peaks.operations_a_second);
  for (const Json& entry : reply.at("bandwidths")) peaks.bandwidths.push_back({entry.at(0), entry.at(1)});
  return peaks;
}

std::vector<Counters> read_counters(WorkerProcess& worker, std::size_t kernels) {
  const Json reply =
      worker.request("reading the GPU's counters",
                     {{"do", "read_counters"}, {"kernels", kernels}, {"cold_l2", worker.settings().cold_l2}});
  std::vector<Counters> counters;
  for (const Json& kernel : reply.at("kernels"))
    counters.push_back({kernel.at("dram_throughput"), kernel.at("sm_throughput"), kernel.at("occupancy")});
  return counters;
}

}  // namespace kernel_gate
