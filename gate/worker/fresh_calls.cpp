#include "gate/worker/fresh_calls.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "gate/system/process_tree.hpp"
#include "gate/system/stopwatch.hpp"
#include "gate/worker/value_messages.hpp"

namespace kernel_gate {
namespace {

using Json = nlohmann::json;

double spent_between(CpuSeconds earlier, const CpuSeconds& later) {
  double spent = 0;
  for (const auto& [process, seconds] : later) spent += std::max(0.0, seconds - earlier[process]);
  return spent;
}

Block read_claim(const Json& reply, double elapsed) {
  const auto seconds = [&](const char* name) { return std::clamp(reply.at(name).get<double>(), 0.0, 1e9); };
  return {seconds("seconds"), seconds("longest_call"), elapsed, seconds("wall_seconds"),
          reply.at("waits_for_itself")};
}

}  // namespace

InputFacts describe_inputs(WorkerProcess& worker) {
  const Json reply = worker.request("describing its inputs", {{"do", "describe_inputs"}});
  InputFacts facts;
  reply.at("names").get_to(facts.names);
  reply.at("domains").get_to(facts.domains);
  reply.at("own_batch_size").get_to(facts.own_batch_size);
  reply.at("fixed").get_to(facts.fixed);
  reply.at("is_python").get_to(facts.is_python);
  reply.at("is_kernelbench").get_to(facts.is_kernelbench);
  reply.at("sizes_in_code").get_to(facts.sizes_in_code);
  reply.at("training_layers").get_to(facts.training_layers);
  return facts;
}

Rehearsal rehearse(WorkerProcess& worker) {
  Descriptor file = memory_file();
  const Json reply = worker.request("a call", {{"do", "rehearse"}}, {file.get()});
  std::vector<Value> values;
  read_entries(reply.at("values"), values);
  const auto autocast = read_autocast(reply.at("autocast"));
  return {{std::move(file), std::move(values)}, autocast};
}

void prepare_fresh_calls(WorkerProcess& worker, const std::set<std::string>& written, bool uses_before_call) {
  worker.request(
      "copying its inputs",
      {{"do", "prepare_fresh_calls"}, {"written", written}, {"uses_before_call", uses_before_call}});
}

FreshBlock call_afresh(WorkerProcess& worker, const std::vector<FreshCall>& calls,
                       std::optional<Clock> clock) {
  Json message{{"do", "call_afresh"},
               {"clock", clock.value_or(Clock::wall_time)},
               {"cold_l2", worker.settings().cold_l2},
               {"copies_early", !clock}};
  for (const FreshCall& call : calls) message["calls"].push_back({call.seed, write_entries(call.inputs)});
  Descriptor file = memory_file();

  FreshBlock fresh;
  const CpuSeconds before = worker.cpu_seconds();
  if (!worker.cpu_seconds_when_suspended.empty())
    fresh.idle_seconds = spent_between(worker.cpu_seconds_when_suspended, before);
  const double waited_before = waiting_seconds_of(worker.id());
  const Stopwatch watching;
  const Json reply = worker.request("a call", message, {file.get(), calls.front().inputs.descriptor()});
  std::vector<Value> values;
  std::vector<std::size_t> sizes;
  for (const Json& entries : reply.at("outputs")) {
    read_entries(entries, values);
    sizes.push_back(entries.size());
  }
  const Values outputs(std::move(file), std::move(values));
  const double elapsed = watching.seconds();  // Only now are the outputs beyond its reach.
  if (sizes.size() != calls.size() || !outputs.is_sealed())
    throw std::range_error("its outputs are not final");

  worker.cpu_seconds_when_suspended = worker.cpu_seconds();
  fresh.seen_seconds = elapsed;
  if (clock == Clock::own_time) {
    const double spent = spent_between(before, worker.cpu_seconds_when_suspended);
    fresh.cpu_seconds = spent;
    fresh.seen_seconds =
        std::max(elapsed - (waiting_seconds_of(worker.id()) - waited_before), std::min(spent, elapsed));
  }
  fresh.block = read_claim(reply, elapsed);
  fresh.outputs = outputs.split(sizes);
  return fresh;
}

std::string take_tuning(WorkerProcess& worker) {
  const Json choices = worker.request("listing its kernels", {{"do", "take_tuning"}}).at("autotuning");
  return choices.empty() ? "" : choices.dump();
}

std::string find_tampering(WorkerProcess& worker) {
  return worker.request("looking for patches", {{"do", "find_tampering"}}).at("changed");
}

}  // namespace kernel_gate
