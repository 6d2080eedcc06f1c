// Error rates of the stopping rule, as a Markdown table.
#include <fmt/format.h>

#include "tests/support/noises.hpp"

int main() {
  using namespace kernel_gate::statistics;
  constexpr std::array names{"normal", "heavy tails", "drift", "two states"};
  constexpr int runs = 500;
  constexpr int matrix = 100;
  constexpr int rows = 5000;
  fmt::print(
      "| Noise | Spread | Blocks among {} x {} unchanged rows | Blocked at +2% | Blocked at +3% | Intervals "
      "that "
      "cover |\n|---|---|---|---|---|---|\n",
      runs, matrix);
  for (const Noise noise : all_noises) {
    for (const double spread : {0.01, 0.04}) {
      const auto with = [&](double change, std::size_t comparisons, int count) {
        return simulate({change, spread, noise, comparisons}, count);
      };
      const Tally unchanged = with(0, matrix, runs * matrix);
      const Tally edge = with(0.02, 1, rows);
      const Tally small = with(0.03, 6, rows);
      const double covered =
          (unchanged.covered + edge.covered + small.covered + with(0.05, 6, rows).covered) / 4;
      fmt::print("| {} | {:.0f}% | {:.0f} | {:.1f}% | {:.0f}% | {:.1f}% |\n",
                 names.at(static_cast<std::size_t>(noise)), 100 * spread, unchanged.blocked * runs * matrix,
                 100 * edge.blocked, 100 * small.blocked, 100 * covered);
    }
  }
}
