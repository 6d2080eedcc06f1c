#pragma once

#include <optional>

#include "gate/optimize/recipes/recipes.hpp"

namespace kernel_gate::optimize {

struct RecipeTrial {
  Recipes recipes;
  double speedup = 0;  ///< 0 unless it seems faster.
};

/// Adds each suggested recipe in turn to the best so far. Empty once all have been tried.
std::optional<Recipes> next_recipes(const Recipes& suggested, const std::vector<RecipeTrial>& trials);

}  // namespace kernel_gate::optimize
