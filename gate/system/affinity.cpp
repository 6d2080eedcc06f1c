#include "gate/system/affinity.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <set>

#include "gate/system/files.hpp"
#include "gate/system/process_tree.hpp"

namespace kernel_gate {
namespace {

/// Equal for the hardware threads of one core.
std::string physical_core_of(int core) {
  const auto topology = fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", core);
  return read_start(topology, 256).value_or(topology);
}

}  // namespace

Cores allowed_cores(pid_t thread) {
  cpu_set_t set;
  Cores cores;
  if (sched_getaffinity(thread, sizeof set, &set) != 0) return cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &set)) cores.push_back(core);
  }
  return cores;
}

Cores choose_cores(std::size_t count, const Cores& taken) {
  Cores allowed = allowed_cores();
  std::ranges::rotate(allowed, std::ranges::find(allowed, sched_getcpu()));
  Cores chosen;
  Cores siblings;
  std::set<std::string> physical_cores;
  for (const int core : taken) physical_cores.insert(physical_core_of(core));
  for (const int core : allowed) {
    if (chosen.size() == count) break;
    const bool first_of_its_core = physical_cores.insert(physical_core_of(core)).second;
    (first_of_its_core ? chosen : siblings).push_back(core);
  }
  chosen.insert(chosen.end(), siblings.begin(), siblings.end());
  chosen.resize(std::min(count, chosen.size()));
  return chosen;
}

int count_physical_cores() {
  std::set<std::string> physical_cores;
  for (const int core : allowed_cores()) physical_cores.insert(physical_core_of(core));
  return std::max(1, static_cast<int>(physical_cores.size()));
}

bool pin_thread(pid_t thread, const Cores& cores) {
  cpu_set_t set;
  CPU_ZERO(&set);
  for (const int core : cores) CPU_SET(core, &set);
  return sched_setaffinity(thread, sizeof set, &set) == 0 && allowed_cores(thread).size() == cores.size();
}

bool pin_process_tree(pid_t process, const Cores& cores) {
  std::vector<pid_t> members = descendants_of(process);
  members.push_back(process);
  for (const pid_t member : members) {
    for (const pid_t thread : threads_of(member)) pin_thread(thread, cores);
  }
  return pin_thread(process, cores);
}

}  // namespace kernel_gate
