#include "gate/profile/counters.hpp"

#include <algorithm>

namespace kernel_gate {

bool assign_counters(Breakdown& breakdown, const std::vector<Counters>& by_launch) {
  if (by_launch.size() != breakdown.kernels.size()) return false;
  std::map<DeviceWork*, std::vector<Counters>> launches;
  for (std::size_t index = 0; index < by_launch.size(); ++index) {
    const auto& [site, name] = breakdown.kernels[index];
    launches[&*std::ranges::find(breakdown.sites[site].device_work, name, &DeviceWork::name)].push_back(
        by_launch[index]);
  }
  for (const auto& [work, all] : launches) {
    Counters& mean = work->counters.emplace();
    for (const Counters& launch : all) {
      for (const auto share : {&Counters::dram_throughput, &Counters::sm_throughput, &Counters::occupancy})
        mean.*share += launch.*share / static_cast<double>(all.size());
    }
  }
  return true;
}

std::string describe_counter_failure(const std::string& cause) {
  if (cause.find("INSUFFICIENT_PRIVILEGES") == std::string::npos)
    return "No hardware counters: " + cause + ".";
  return "No hardware counters: the driver gives them to administrators only. Run as root, give the "
         "container "
         "`--cap-add SYS_ADMIN`, or load the driver with `NVreg_RestrictProfilingToAdminUsers=0`. See "
         "https://developer.nvidia.com/"
         "nvidia-development-tools-solutions-ERR_NVGPUCTRPERM-permission-issue-performance-counters";
}

}  // namespace kernel_gate
