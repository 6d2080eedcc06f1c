#include "runtime/timer/cupti_kernels.hpp"

#include <array>
#include <deque>
#include <mutex>
#include <set>
#include <unordered_map>
#include <vector>

#include "runtime/timer/cubin.hpp"
#include "runtime/timer/cuda_driver.hpp"
#include "runtime/timer/cupti_library.hpp"

namespace kernel_gate::timer {
namespace {

/// An autotuner's variants share one name, so a launch is followed by its function's handle where that is
/// known. A graph launches nothing when it is replayed, and gets what its name stood for at the capture.
struct Watch {
  std::mutex mutex;
  std::deque<KernelCode> codes;
  std::unordered_map<std::string, const KernelCode*> latest_by_name;  ///< Loaded or launched.
  std::unordered_map<CUfunction, std::pair<std::string, const KernelCode*>> by_function;
  std::unordered_map<std::uint32_t, const KernelCode*> by_correlation;
  bool is_listing = false;
  std::set<std::tuple<std::string, const KernelCode*, std::array<int, 3>, std::array<int, 3>, int>> seen;
  std::vector<KgKernel> launches;
};

/// CUPTI may call back while the process exits, so it is never destroyed.
Watch& watch() {
  static auto* const state = new Watch;
  return *state;
}

template <typename Map, typename Key>
const KernelCode* code_in(const Map& codes, const Key& key) {
  const auto found = codes.find(key);
  return found == codes.end() ? nullptr : found->second;
}

void note_module(const CUpti_ResourceData& resource) {
  const auto& module = *static_cast<const CUpti_ModuleResourceData*>(resource.resourceDescriptor);
  if (module.pCubin == nullptr) return;
  for (auto& [name, code] : read_cubin({module.pCubin, module.cubinSize}))
    watch().latest_by_name[name] = &watch().codes.emplace_back(std::move(code));
}

void note_launch(const CUpti_CallbackData& call, CUfunction function) {
  const auto known = watch().by_function.find(function);
  if (known == watch().by_function.end()) return;
  const auto& [name, code] = known->second;
  watch().latest_by_name[name] = code;
  if (watch().is_listing) watch().by_correlation[call.correlationId] = code;
}

void CUPTIAPI follow(void* /*data*/, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* details) {
  const std::scoped_lock lock(watch().mutex);
  if (domain == CUPTI_CB_DOMAIN_RESOURCE)
    return note_module(*static_cast<const CUpti_ResourceData*>(details));
  const auto& call = *static_cast<const CUpti_CallbackData*>(details);
  if (call.callbackSite != CUPTI_API_EXIT ||
      *static_cast<const CUresult*>(call.functionReturnValue) != CUDA_SUCCESS)
    return;
  if (id == CUPTI_DRIVER_TRACE_CBID_cuModuleGetFunction) {
    const auto& asked = *static_cast<const cuModuleGetFunction_params*>(call.functionParams);
    watch().by_function[*asked.hfunc] = {asked.name, code_in(watch().latest_by_name, asked.name)};
  } else if (id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel) {
    note_launch(call, static_cast<const cuLaunchKernel_params*>(call.functionParams)->f);
  } else {
    note_launch(call, static_cast<const cuLaunchKernelEx_params*>(call.functionParams)->f);
  }
}

bool add_launch(const CUpti_Activity* activity) {
  const auto& record = *reinterpret_cast<const CUpti_ActivityKernel9*>(activity);
  if (activity->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL || record.name == nullptr) return true;
  const std::scoped_lock lock(watch().mutex);
  const KernelCode* code = code_in(watch().by_correlation, record.correlationId);
  if (code == nullptr) code = code_in(watch().latest_by_name, record.name);
  const std::array grid{record.gridX, record.gridY, record.gridZ};
  const std::array block{record.blockX, record.blockY, record.blockZ};
  const int shared_bytes = record.staticSharedMemory + record.dynamicSharedMemory;
  const auto [entry, is_new] = watch().seen.emplace(record.name, code, grid, block, shared_bytes);
  if (!is_new) return true;
  static const KernelCode unknown;
  if (code == nullptr) code = &unknown;
  watch().launches.push_back({std::get<0>(*entry).c_str(), code->digest.c_str(), grid, block, shared_bytes,
                              record.registersPerThread, code->local_bytes, code->instructions,
                              code->float64_instructions, code->tensor_instructions, 0});
  return true;
}

}  // namespace

void watch_kernels(std::string_view folders) {
  load_cupti(folders);
  auto* const subscriber = subscribe(follow);
  call_cupti("cuptiEnableCallback", 1U, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
             CUPTI_CBID_RESOURCE_MODULE_LOADED);
  for (const auto id : {CUPTI_DRIVER_TRACE_CBID_cuModuleGetFunction, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel,
                        CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx})
    call_cupti("cuptiEnableCallback", 1U, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
}

std::span<const KgKernel> list_kernels(const BlockRequest& request) {
  synchronise_device();
  watch().launches.clear();
  watch().seen.clear();
  watch().by_correlation.clear();
  watch().is_listing = true;
  receive_activity(add_launch);
  call_cupti("cuptiActivityEnable", CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  call(request.run);
  synchronise_device();
  call_cupti("cuptiActivityDisable", CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  if (!flush_activity()) watch().launches.clear();  // A part of them would look like a change.
  watch().is_listing = false;
  const Multiprocessor room = describe_multiprocessor();
  for (KgKernel& kernel : watch().launches) {
    kernel.occupancy = occupancy_of(room, kernel.block[0] * kernel.block[1] * kernel.block[2],
                                    kernel.registers, kernel.shared_bytes);
  }
  return watch().launches;
}

}  // namespace kernel_gate::timer
