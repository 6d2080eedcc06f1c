#include "gate/worker/forked_worker.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "gate/system/process_tree.hpp"
#include "gate/system/stopwatch.hpp"
#include "gate/worker/kernel_name.hpp"
#include "gate/worker/value_messages.hpp"
#include "runtime/timer/timer.hpp"

namespace kernel_gate {
namespace {

using Json = nlohmann::json;

static_assert(kg_own_time == static_cast<int>(Clock::own_time) &&
              kg_cuda_events == static_cast<int>(Clock::cuda_events));

std::vector<std::string> throttle_reasons(std::uint64_t mask) {
  constexpr std::array<std::pair<std::uint64_t, const char*>, 5> reasons{{{0x04, "power cap"},
                                                                          {0x08, "hardware slowdown"},
                                                                          {0x20, "temperature"},
                                                                          {0x40, "hardware temperature"},
                                                                          {0x80, "power brake"}}};
  std::vector<std::string> names;
  for (const auto& [bit, name] : reasons) {
    if ((mask & bit) != 0) names.emplace_back(name);
  }
  return names;
}

Origins read_origins(const Json& reply) {
  Origins origins;
  for (const auto& [name, file] : reply.at("modules").items())
    origins.modules[name] = file.get<std::string>();
  for (const Json& file : reply.at("opened")) origins.opened.emplace_back(file.get<std::string>());
  for (const Json& file : reply.value("libraries", Json::array()))
    origins.libraries.emplace_back(file.get<std::string>());
  return origins;
}

BytesByPlace read_bytes_by_place(const Json& reply) {
  BytesByPlace found;
  for (const auto& [place, bytes] : reply.items()) {
    if (bytes.is_number()) found[from_name<MemoryPlace>(place).value()] = bytes;
  }
  return found;
}

}  // namespace

Labels ForkedWorker::find_gpu() {
  settings_.timeout = 60;
  share_gpu();
  const auto gpu = request("asking for a GPU", {{"do", "find_gpu"}});
  name_gpu_for_turns(gpu.value("identity", ""));
  return {{gpu.at("name").get<std::string>()},
          gpu.at("memory").get<std::uintmax_t>(),
          gpu.at("capability").get<double>()};
}

void ForkedWorker::open_cupti() {
  request("opening CUPTI", {{"do", "open_cupti"}});
}

void ForkedWorker::await_idle_gpu() {
  attempt([&] { request("waiting for the GPU", {{"do", "await_idle_gpu"}}); });
}

std::optional<GpuState> ForkedWorker::gpu_state() {
  Json state;
  if (!attempt([&] { state = request("reading the GPU's clocks", {{"do", "gpu_state"}}); }))
    return std::nullopt;
  return GpuState{state.at("sm_clock_mhz"), state.at("memory_clock_mhz"),
                  throttle_reasons(state.at("throttle_reasons"))};
}

Footprint ForkedWorker::footprint() {
  const Json reply = request("reading its memory", {{"do", "footprint"}});
  return {std::max(own_memory(), peak_memory_growth()), reply.at("device_share"), reply.at("one_stream"),
          reply.at("tunes")};
}

Json ForkedWorker::request_load(const std::string& path, const Cell& cell, std::uint32_t seed,
                                const LoadOptions& options, const Json& pause) {
  settings_ = cell.settings;
  if (cell.configuration.device == Device::cuda) share_gpu();
  // A primed server's fork reads only the settings.
  return request("the import", {{"do", "load"},
                                {"path", path},
                                {"threads", cell.configuration.threads},
                                {"settings",
                                 {{"device", name_of(cell.configuration.device)},
                                  {"seed", seed},
                                  {"flat_results", cell.compares_runtimes},
                                  {"watch_memory", options.watches_memory},
                                  {"watch_kernels", options.watches_kernels},
                                  {"one_stream", options.has_one_stream}}},
                                {"watch_files", options.is_scout},
                                {"empty_caches", options.has_empty_caches},
                                {"all_cores", options.all_cores},
                                {"pause", pause}});
}

void ForkedWorker::load(const std::string& path, const Cell& cell, std::uint32_t seed,
                        const LoadOptions& options) {
  compiles_ = request_load(path, cell, seed, options, nullptr).at("compiles");
  if (cell.suite && !is_from_primed_server()) suite_.open(cell);
}

Priming ForkedWorker::prime(const std::string& path, const Cell& cell, int all_cores, const Pause& pause) {
  Json order{{"landmark", pause.landmark}, {"late_imports", Json::array()}};
  for (const LateImport& late : pause.late_imports)
    order["late_imports"].push_back(Json::array({late.name, late.file}));
  Json reply = request_load(path, cell, 0, {.all_cores = all_cores}, order);
  if (cell.suite) {
    suite_.open(cell);
    reply = suite_.start();
  }
  return {reply.value("has_paused", false), reply.value("safe_imports", pause.late_imports.size())};
}

void ForkedWorker::make_inputs(const Cell& cell) {
  make_raw_inputs(cell);
  adapt();
}

void ForkedWorker::make_raw_inputs(const Cell& cell, const InputOptions& options) {
  settings_ = cell.settings;
  if (cell.suite) suite_.reach(cell);
  Json message{{"do", "make_inputs"},
               {"key", cell.configuration.key()},
               {"batch_size", cell.configuration.batch_size},
               {"dtype", cell.configuration.dtype},
               {"arguments", Json::parse(cell.arguments)},
               {"inputs_from", launcher().side == Side::head ? cell.head_inputs_from : ""},
               {"other_draw", options.is_other_draw},
               {"rehearses", options.rehearses}};
  if (const InputForm& form = cell.form; form != InputForm{}) {
    message["form"] = {{"shapes", form.shapes},
                       {"layout", form.layout},
                       {"sizes", form.sizes},
                       {"weights_seed", form.weights_seed ? Json(*form.weights_seed) : Json()},
                       {"evaluates", form.evaluates}};
    message["key"] = cell.configuration.key() + message["form"].dump();
  }
  has_before_call_ = request("make_inputs", message).at("has_before_call");
}

void ForkedWorker::adapt() {
  is_compiling_ = compiles_;
  adapt_seconds_ = request(compiles_ ? "compiling" : "its first calls", {{"do", "adapt"}, {"eagerly", false}})
                       .at("seconds");
  is_compiling_ = false;
}

void ForkedWorker::adapt_eagerly() {
  request("its first calls", {{"do", "adapt"}, {"eagerly", true}});
}

void ForkedWorker::widen_inputs(Storage storage) {
  request("widening its inputs", {{"do", "widen_inputs"}, {"dtype", name_of(storage)}});
}

const Invocation& ForkedWorker::invoke(const Cell& cell, Origins* origins) {
  const std::string key =
      fmt::format("{} {} {}", cell.configuration.batch_size, cell.configuration.dtype, cell.arguments);
  if (const auto earlier = invocations_.find(key); earlier != invocations_.end()) return earlier->second;
  make_inputs(cell);
  const Json reply = request("a run of it", {{"do", "invoke"}, {"watches", origins != nullptr}});
  if (origins != nullptr) *origins = read_origins(reply.at("origins"));
  Invocation invocation{.wall_seconds = reply.at("seconds")};
  try {
    if (const std::string report = reply.at("report"); !report.empty())
      invocation.benchmarks = read_benchmark_json(report);
  } catch (const std::invalid_argument& error) {
    fail({error.what()});
  }
  return invocations_[key] = std::move(invocation);
}

void ForkedWorker::forget_tuning() {
  request("resetting its autotuner", {{"do", "forget_tuning"}});
}

void ForkedWorker::release_inputs() {
  request("freeing the inputs", {{"do", "release"}});
}

void ForkedWorker::before_call() {
  request("before_call", {{"do", "before_call"}});
}

CallFacts ForkedWorker::call() {
  ++calls_made_;
  const Stopwatch calling;
  const Json reply = request("a call", {{"do", "call"}});
  CallFacts facts{.is_put_off = reply.at("is_put_off"), .seconds = calling.seconds()};
  facts.autocast = read_autocast(reply.at("autocast"));
  reply.at("compile_seconds").get_to(facts.compilation.seconds);
  reply.at("graph_breaks").get_to(facts.compilation.graph_breaks);
  for (const auto& [kernel, choice] : reply.at("autotuning").items())
    facts.compilation.autotuning.push_back(kernel + ": " + choice.get<std::string>());
  return facts;
}

std::string ForkedWorker::mark_inputs() {
  return request("copying its inputs", {{"do", "mark_inputs"}}).at("unreadable");
}

InputUse ForkedWorker::describe_use() {
  const Json reply = request("looking at its inputs", {{"do", "describe_use"}});
  InputUse use;
  reply.at("changed").get_to(use.changed);
  reply.at("used_up").get_to(use.used_up);
  return use;
}

void ForkedWorker::rewind() {
  request("resetting its inputs", {{"do", "rewind"}});
}

BytesByPlace ForkedWorker::measure_memory(bool drives) {
  ++calls_made_;
  return read_bytes_by_place(request("a call", {{"do", "measure_memory"}, {"drives", drives}}));
}

std::vector<Kernel> ForkedWorker::list_kernels(bool drives) {
  ++calls_made_;
  const Json reply = request("a call", {{"do", "list_kernels"}, {"drives", drives}});
  std::vector<Kernel> kernels;
  for (const Json& each : reply.at("kernels")) {
    kernels.push_back({kernel_name(each.at("symbol")), each.at("digest"), each.at("grid"), each.at("block"),
                       each.at("shared_bytes"), each.at("registers"), each.at("local_bytes"),
                       each.at("instructions"), each.at("float64_instructions"),
                       each.at("tensor_instructions"), each.at("occupancy")});
  }
  return kernels;
}

Values ForkedWorker::read_inputs(const std::optional<std::set<std::string>>& state) {
  return read_values({{"do", "read_inputs"}, {"state", state ? Json(*state) : Json()}});
}

Values ForkedWorker::read_result() {
  return read_values({{"do", "read_result"}});
}

Values ForkedWorker::read_values(Json message) {
  // A candidate could claim any digest.
  const bool is_trusted = !launcher().audit;
  const Values::Known known = is_trusted ? Values::known() : Values::Known{};
  message["known"] = is_trusted ? Json::array() : Json();
  for (const auto& [digest, place] : known) message["known"].push_back(digest);
  Descriptor file = memory_file();
  const Json reply = request("copying its tensors", message, {file.get()});
  std::vector<Value> values;
  read_entries(reply.at("values"), values);
  for (Value& value : values) value.digest = is_trusted ? value.digest : "";
  return {std::move(file), std::move(values), known};
}

void ForkedWorker::write_inputs(const Values& values, bool are_new) {
  bool adapts_again = false;
  for (const Values& part : values.split_by_file()) {
    const Json reply = request(
        "replacing its inputs",
        {{"do", "write_inputs"}, {"values", write_entries(part)}, {"are_new", are_new}}, {part.descriptor()});
    adapts_again = adapts_again || reply.at("adapt_again");
  }
  if (adapts_again) adapt();
}

Origins ForkedWorker::origins() {
  const Json reply = request("listing its modules", {{"do", "origins"}});
  Origins origins = read_origins(reply);
  for (const Json& file : reply.at("written")) origins.written.emplace(file.get<std::string>());
  reply.at("missing").get_to(origins.missing_modules);
  std::vector<pid_t> processes = descendants_of(id());
  processes.push_back(id());
  for (const pid_t process : processes) {
    for (std::string& library : libraries_of(process)) origins.libraries.emplace_back(std::move(library));
  }
  return origins;
}

void ForkedWorker::prepare_timing(const CallPreparation& preparation) {
  request("copying its inputs", {{"do", "prepare_timing"},
                                 {"reset", preparation.reset},
                                 {"call_by_call", preparation.call_by_call},
                                 {"drives", preparation.drives}});
}

void ForkedWorker::pin(const Cores& cores) {
  cores_ = cores;
  if (is_alive()) pin_process_tree(id(), cores_);
}

void ForkedWorker::called_once() {
  request("mapping its libraries", {{"do", "map_constants"}});
}

void ForkedWorker::warmed_up() {
  if (cores_.empty()) return;
  pin(cores_);
  // A thread pool that fills the cores is steadier with each thread bound to its own.
  const std::vector<pid_t> threads = threads_of(id());
  if (threads.size() != cores_.size()) return;
  for (std::size_t index = 0; index < threads.size(); ++index) pin_thread(threads[index], {cores_[index]});
}

Block ForkedWorker::time_block(Clock clock, std::int64_t calls) {
  calls_made_ += calls;
  const Json block = request(
      "a call", {{"do", "time_block"}, {"calls", calls}, {"clock", clock}, {"cold_l2", settings_.cold_l2}});
  return {block.at("seconds"), block.at("longest_call"), block.at("elapsed"), block.at("wall_seconds"),
          block.at("waits_for_itself") != 0};
}

void ForkedWorker::slow_down(double share) {
  request("slowing it down", {{"do", "slow_down"}, {"share", share}});
}

BytesByPlace ForkedWorker::held_memory() {
  return read_bytes_by_place(request("reading its memory", {{"do", "held_memory"}}));
}

double ForkedWorker::move_memory() {
  const Stopwatch moving;
  return request("moving its memory", {{"do", "move_heap"}}).at("moved") ? moving.seconds() : 0;
}

}  // namespace kernel_gate
