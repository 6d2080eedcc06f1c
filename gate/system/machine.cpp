#include "gate/system/machine.hpp"

#include <fmt/format.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <set>

#include "gate/system/affinity.hpp"
#include "gate/system/environment.hpp"
#include "gate/system/files.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {

Machine describe_machine() {
  utsname names{};
  uname(&names);
  Machine machine{.cpu = names.machine,
                  .cores = static_cast<int>(allowed_cores().size()),
                  .memory_bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE),
                  .system = fmt::format("{} {} {}", names.sysname, names.release, names.machine)};
  for (const std::string& line : split(read_start("/proc/cpuinfo", 4096).value_or(""), '\n')) {
    if (line.starts_with("model name")) machine.cpu = trim(line.substr(line.find(':') + 1));
  }
  std::set<std::string> labels;
  for (const char* variable : {"KERNEL_GATE_RUNNER_LABELS", "RUNNER_ENVIRONMENT"}) {
    for (const std::string& label : split(environment_variable(variable).value_or(""), ','))
      labels.insert(trim(label));
  }
  labels.erase("");
  machine.labels.assign(labels.begin(), labels.end());
  return machine;
}

std::int64_t usable_memory_bytes() {
  static const std::int64_t bytes = [] {
    std::int64_t least = describe_machine().memory_bytes;
    for (const char* file : {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
      const std::int64_t limit = std::strtoll(read_start(file, 32).value_or("").c_str(), nullptr, 10);
      if (limit > 0) least = std::min(least, limit);
    }
    return least;
  }();
  return bytes;
}

bool has_nvidia_device() {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  return entry_exists("/dev/nvidiactl") && (visible == nullptr || (*visible != '\0' && *visible != '-'));
}

bool own_time_is_measurable() {
  if (!pin_thread(0, allowed_cores())) return false;
  // The third field counts this thread's turns on a core; it is 0 where the kernel keeps no statistics.
  const auto fields = split(trim(read_start("/proc/thread-self/schedstat", 128).value_or("")), ' ');
  return fields.size() == 3 && fields[2] != "0";
}

}  // namespace kernel_gate
