#include "gate/remote/allocation.hpp"

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cstdlib>

#include "gate/system/affinity.hpp"
#include "gate/system/environment.hpp"

namespace kernel_gate::remote {
namespace {

/// An abstract socket is a lock for all the machine's users, and leaves no file. None if the core is taken.
Descriptor claim_core(int core) {
  sockaddr_un address{.sun_family = AF_UNIX};
  fmt::format_to(&address.sun_path[1], "kernel-gate core {}", core);
  Descriptor claim(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  return bind(claim.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0
             ? std::move(claim)
             : Descriptor();
}

}  // namespace

std::vector<Descriptor> keep_to_allocation() {
  if (!environment_variable("SLURM_STEP_ID")) return {};
  if (!environment_variable("SLURM_STEP_GPUS")) setenv("CUDA_VISIBLE_DEVICES", "", 0);
  const auto count =
      std::strtoul(environment_variable("SLURM_CPUS_PER_TASK").value_or("1").c_str(), nullptr, 10);
  const Cores allowed = choose_cores(SIZE_MAX, {});
  if (count >= allowed.size()) return {};
  std::vector<Descriptor> claims;
  Cores chosen;
  Cores taken;
  for (const int core : allowed) {
    if (chosen.size() == count) break;
    (claims.emplace_back(claim_core(core)) ? chosen : taken).push_back(core);
  }
  chosen.insert(chosen.end(), taken.begin(), taken.end());
  chosen.resize(count);
  pin_thread(0, chosen);
  return claims;
}

}  // namespace kernel_gate::remote
