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

Block read_claim(const Json& reply) {
  const auto seconds = [&](const char* name) { return std::clamp(reply.at(name).get<double>(), 0.0, 1e9); };
  return {seconds("seconds"), seconds("longest_call"), seconds("elapsed"), seconds("wall_seconds"),
          reply.at("waits_for_itself") != 0};
}

template <typename Request>
auto watch(WorkerProcess& worker, const Request& request) {
  const CpuSeconds before = worker.cpu_seconds();
  const CpuSeconds& suspended = worker.cpu_seconds_when_suspended;
  const double idle_seconds = suspended.empty() ? 0 : spent_between(suspended, before);
  const double waited_before = waiting_seconds_of(worker.id());
  const Stopwatch watching;
  auto reply = request();
  const double elapsed = watching.seconds();
  worker.cpu_seconds_when_suspended = worker.cpu_seconds();
  const double spent = spent_between(before, worker.cpu_seconds_when_suspended);
  const double waited = waiting_seconds_of(worker.id()) - waited_before;
  return Watched<decltype(reply)>{
      std::move(reply), {elapsed, std::max(elapsed - waited, std::min(spent, elapsed)), spent, idle_seconds}};
}

Json write_burst(const Burst& burst) {
  Json inputs = Json::array();
  for (const Values& each : burst.inputs) inputs.push_back(write_entries(each));
  return {{"calls", burst.calls},
          {"warm_calls", burst.warm_calls},
          {"inputs", std::move(inputs)},
          {"seeds", burst.seeds},
          {"first_turn", burst.first_turn ? Json(*burst.first_turn) : Json()}};
}

Watched<Json> request_burst(WorkerProcess& worker, Json message, const Burst& burst) {
  message["burst"] = write_burst(burst);
  const Descriptor nothing = memory_file();
  const int source = burst.inputs.empty() ? nothing.get() : burst.inputs.front().descriptor();
  return watch(worker, [&] { return worker.request("a call", message, {source}); });
}

/// Once this returns, they are beyond the worker's reach.
Values request_outputs(WorkerProcess& worker, const Json& message, std::vector<int> descriptors = {}) {
  Descriptor file = memory_file();
  descriptors.insert(descriptors.begin(), file.get());
  std::vector<Value> values;
  read_entries(worker.request("a call", message, descriptors).at("values"), values);
  Values outputs(std::move(file), std::move(values));
  if (!outputs.is_sealed()) throw std::range_error("its outputs are not final");
  return outputs;
}

}  // namespace

Seen& Seen::operator+=(const Seen& other) {
  for (const auto field : {&Seen::wall_seconds, &Seen::own_seconds, &Seen::cpu_seconds, &Seen::idle_seconds})
    this->*field += other.*field;
  return *this;
}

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

void abridge(WorkerProcess& worker, const Abridging& abridging) {
  worker.request("copying its inputs", {{"do", "abridge"},
                                        {"most_whole", most_whole_elements},
                                        {"samples", samples_of_abridged},
                                        {"seed", abridging.seed},
                                        {"whole", abridging.whole},
                                        {"inspects", abridging.inspects}});
}

void stage_patterns(WorkerProcess& worker, const Values& patterns) {
  worker.request("copying its inputs", {{"do", "stage_patterns"}, {"values", write_entries(patterns)}},
                 {patterns.descriptor()});
}

Watched<Claims> make_calls(WorkerProcess& worker, const Burst& burst, Clock clock) {
  const auto [reply, seen] = request_burst(
      worker, {{"do", "make_calls"}, {"clock", clock}, {"cold_l2", worker.settings().cold_l2}}, burst);
  const Json& blocks = reply.at("blocks");
  const bool has_warm = burst.warm_calls > 0;
  return {{has_warm ? read_claim(blocks.at(0)) : Block{}, read_claim(blocks.at(has_warm ? 1 : 0))}, seen};
}

Seen queue_calls(WorkerProcess& worker, const Burst& burst, int flushes, bool runs) {
  return request_burst(worker, {{"do", "queue_calls"}, {"flushes", flushes}, {"runs", runs}}, burst).seen;
}

Watched<Values> collect_outputs(WorkerProcess& worker) {
  return watch(worker, [&] { return request_outputs(worker, {{"do", "collect_outputs"}}); });
}

Values call_afresh(WorkerProcess& worker, const FreshCall& call, std::optional<Clock> clock) {
  const Burst burst{.inputs = {call.inputs}, .seeds = {call.seed}};
  if (!clock) {
    return request_outputs(worker, {{"do", "call_and_copy_early"}, {"burst", write_burst(burst)}},
                           {call.inputs.descriptor()});
  }
  make_calls(worker, burst, *clock);
  return collect_outputs(worker).reply;
}

std::set<std::string> switch_tf32(WorkerProcess& worker, const std::set<std::string>& wanted, bool is_on) {
  std::set<std::string> in_use =
      worker.request("reading its settings", {{"do", "switch_tf32"}, {"wanted", wanted}, {"is_on", is_on}})
          .at("in_use");
  std::erase_if(in_use, [](const std::string& name) { return name != "matmul" && name != "cudnn"; });
  return in_use;
}

std::string take_tuning(WorkerProcess& worker) {
  const Json choices = worker.request("listing its kernels", {{"do", "take_tuning"}}).at("autotuning");
  return choices.empty() ? "" : choices.dump();
}

std::string find_tampering(WorkerProcess& worker) {
  return worker.request("looking for patches", {{"do", "find_tampering"}}).at("changed");
}

}  // namespace kernel_gate
