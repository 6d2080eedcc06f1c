#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "gate/result/vocabulary.hpp"

namespace kernel_gate {

inline constexpr const char* default_runtime = "pytorch_eager";

/// What a runtime's module says about itself: see runtime/shim/kernel_gate_shim/runtimes/__init__.py.
struct RuntimeTraits {
  std::string_view name;
  std::string_view suffixes;  ///< Parted by spaces.
  Device device = Device::automatic;

  /// Whether its workloads are executables, which are started once for each sample.
  [[nodiscard]] bool invokes() const { return suffixes == "*"; }
  /// Then a `command` chooses it, and `runtimes` cannot.
  [[nodiscard]] bool runs_suites() const { return suffixes.empty(); }
  [[nodiscard]] bool opens(const std::string& path) const;
};

/// The default first.
const std::vector<RuntimeTraits>& all_runtimes();
std::vector<std::string_view> runtime_names();
/// The name must be one of them.
const RuntimeTraits& traits_of(std::string_view runtime);

/// The first that opens such files, executables apart; null if there is none.
const RuntimeTraits* usual_runtime_of(const std::string& path);

/// Whether the file holds all that is measured, as a saved model does, so that no other code can run under
/// it.
bool is_self_contained(const std::string& path);

}  // namespace kernel_gate
