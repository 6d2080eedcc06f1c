#pragma once

#include <set>

#include "gate/optimize/python_outline.hpp"
#include "gate/result/profile.hpp"

// Rewrites of PyTorch code that need no model. They go by the look of the code, and `verify` decides.
namespace kernel_gate::optimize {

/// In the order in which they are applied.
enum class Recipe {
  fused_attention,
  no_synchronisations,
  hoisted_constants,
  tuned_convolutions,
  channels_last,
  split_products,
  compiled,
  cuda_graphs,
  autotuned,
};
using Recipes = std::set<Recipe>;

/// Whether the GPU mostly waits for the host, so that its own time says little.
bool is_bound_by_host(const ProfileRun& run);

/// One file, and what its profile suggests for it.
class Cookbook {
 public:
  Cookbook(PythonParser& parser, std::string source, std::string file, const ProfileRun& run);

  /// Those that have evidence in the profile, and change the file where it may change.
  [[nodiscard]] const Recipes& suggested() const { return suggested_; }
  [[nodiscard]] std::string rewrite(const Recipes& recipes) const;

 private:
  [[nodiscard]] std::string apply(Recipe recipe, const std::string& source) const;

  PythonParser& parser_;
  std::string source_;
  std::string file_;
  std::string entry_;            ///< The function or class to compile.
  std::set<std::string> timed_;  ///< The functions and classes in which ops ran.
  bool has_volumes_ = false;     ///< Its convolutions have three axes.
  Recipes suggested_;
};

}  // namespace kernel_gate::optimize

template <>
struct kernel_gate::Names<kernel_gate::optimize::Recipe> {
  static constexpr std::array all{"fused attention",
                                  "no synchronisations",
                                  "hoisted constants",
                                  "cudnn.benchmark",
                                  "channels_last",
                                  "split products",
                                  "torch.compile",
                                  "torch.compile with CUDA graphs",
                                  "torch.compile with max-autotune"};
};
