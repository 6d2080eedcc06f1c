#include "gate/optimize/recipes/next_recipes.hpp"

#include <algorithm>

namespace kernel_gate::optimize {

std::optional<Recipes> next_recipes(const Recipes& suggested, const std::vector<RecipeTrial>& trials) {
  const auto best_where = [&](const auto& counts) {
    RecipeTrial best{{}, 1};
    for (const RecipeTrial& trial : trials) {
      if (trial.speedup > best.speedup && counts(trial.recipes)) best = trial;
    }
    return best.recipes;
  };
  const auto has = [](Recipe recipe) {
    return [=](const RecipeTrial& trial) { return trial.recipes.contains(recipe); };
  };
  const auto is_eager = [](const Recipes& recipes) {
    return recipes.lower_bound(Recipe::compiled) == recipes.end();
  };
  const auto with = [](Recipes recipes, Recipe added) {
    if (added >= Recipe::compiled) {
      // The ways to compile exclude each other, and a compiler makes constants within its kernels.
      std::erase_if(
          recipes, [](Recipe each) { return each >= Recipe::compiled || each == Recipe::hoisted_constants; });
    }
    recipes.insert(added);
    return recipes;
  };
  for (const Recipe recipe : suggested) {
    if (std::ranges::none_of(trials, has(recipe)))
      return with(
          recipe <= Recipe::compiled ? best_where(is_eager) : best_where([](const Recipes&) { return true; }),
          recipe);
    if (recipe != Recipe::compiled || !suggested.contains(Recipe::channels_last)) continue;
    // Which layout is better often turns round once the ops after a convolution are fused.
    Recipes other = std::ranges::find_if(trials, has(recipe))->recipes;
    if (other.erase(Recipe::channels_last) == 0) other.insert(Recipe::channels_last);
    if (std::ranges::count(trials, other, &RecipeTrial::recipes) == 0) return other;
  }
  return std::nullopt;
}

}  // namespace kernel_gate::optimize
