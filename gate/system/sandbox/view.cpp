// What a sandbox is given of the system and of the environment.
#include <pwd.h>
#include <unistd.h>

#include <algorithm>

#include "gate/system/sandbox/sandbox.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

bool steers_tools(std::string_view name) {
  constexpr std::array names{"PATH",        "LANG",          "TZ", "CC", "CXX", "CPATH", "MAX_JOBS",
                             "VIRTUAL_ENV", "GLIBC_TUNABLES"};
  constexpr std::array starts{"LC_",     "PYTHON", "CUDA",     "CUBLAS_", "CUDNN_",      "NVCC_",
                              "NVIDIA_", "TORCH",  "PYTORCH_", "OMP_",    "MKL_",        "OPENBLAS_",
                              "TRITON_", "OCL_",   "POCL_",    "CMAKE_",  "KERNEL_GATE_"};
  constexpr std::array ends{"FLAGS", "LIBRARY_PATH", "INCLUDE_PATH"};
  return std::ranges::count(names, name) > 0 ||
         std::ranges::any_of(starts, [&](const char* start) { return name.starts_with(start); }) ||
         std::ranges::any_of(ends, [&](const char* end) { return name.ends_with(end); });
}

bool sounds_secret(std::string_view name) {
  return std::ranges::any_of(std::array{"KEY", "TOKEN", "SECRET", "PASS", "CREDENTIAL", "AUTH"},
                             [&](const char* word) { return name.find(word) != std::string_view::npos; });
}

std::string value_of(const Environment& environment, const char* name) {
  const auto variable = environment.find(name);
  return variable == environment.end() ? "" : variable->second;
}

}  // namespace

SandboxLimits with_defaults(SandboxLimits limits) {
  const std::int64_t memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  if (limits.memory_bytes == 0) limits.memory_bytes = memory / 2;
  if (limits.disk_bytes == 0) limits.disk_bytes = memory / 8;
  if (limits.processes == 0) limits.processes = 1024;
  return limits;
}

SandboxView view_of_system(const Environment& environment) {
  SandboxView view{.shown = {"/usr", "/bin", "/sbin", "/lib", "/lib64", "/sys"}};
  for (const char* name : {"alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "passwd", "group",
                           "localtime", "os-release", "OpenCL"})
    view.shown.push_back(fs::path("/etc") / name);
  if (const auto home = environment_variable("HOME")) view.hidden = {*home, *home + "/.local"};
  if (const passwd* user = getpwuid(geteuid())) view.hidden.emplace_back(user->pw_dir);

  for (const char* name : {"PATH", "LD_LIBRARY_PATH"}) {
    for (const std::string& folder : split(value_of(environment, name), ':')) {
      if (!is_within_any(folder, view.hidden)) view.shown.emplace_back(folder);
    }
  }
  view.shown.emplace_back(value_of(environment, "CUDA_HOME"));
  if (const auto nvcc = find_program("nvcc", environment)) {
    const fs::path toolkit = fs::canonical(*nvcc).parent_path().parent_path();
    if (entry_exists(toolkit / "nvvm")) view.shown.insert(view.shown.end(), {toolkit, *nvcc});
  }
  return view;
}

Environment Sandbox::environment_from(const Environment& environment, const fs::path& home) const {
  Environment kept = environment;
  std::erase_if(kept, [](const auto& variable) {
    return !steers_tools(variable.first) || sounds_secret(variable.first) ||
           variable.first.find("CACHE_DIR") != std::string::npos;
  });
  kept.emplace("PYTHONUSERBASE", value_of(environment, "HOME") + "/.local");  // For `pip install --user`.
  kept["HOME"] = home;
  kept["TMPDIR"] = temporary_folder();
  return kept;
}

}  // namespace kernel_gate
