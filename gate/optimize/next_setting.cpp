#include "gate/optimize/next_setting.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace kernel_gate::optimize {
namespace {

constexpr double speedup_if_rejected = 0.5;

/// Each parameter's range counts as 1.
double distance(const std::vector<Parameter>& parameters, const Setting& one, const Setting& other) {
  double squares = 0;
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    const double steps = static_cast<double>(one[index]) - static_cast<double>(other[index]);
    squares += std::pow(steps / static_cast<double>(parameters[index].values.size() - 1), 2);
  }
  return std::sqrt(squares);
}

std::size_t steps_between(const Setting& one, const Setting& other) {
  std::size_t steps = 0;
  for (std::size_t index = 0; index < one.size(); ++index)
    steps += std::max(one[index], other[index]) - std::min(one[index], other[index]);
  return steps;
}

bool advance(const std::vector<Parameter>& parameters, Setting& setting) {
  for (std::size_t index = 0; index < setting.size(); ++index) {
    if (++setting[index] < parameters[index].values.size()) return true;
    setting[index] = 0;
  }
  return false;
}

/// The extremes are seldom the best, so an edge counts like a trial beyond it.
double emptiness(const std::vector<Parameter>& parameters, const std::vector<Trial>& trials,
                 const Setting& setting) {
  double room = INFINITY;
  for (const Trial& trial : trials) room = std::min(room, distance(parameters, setting, trial.setting));
  for (std::size_t index = 0; index < setting.size(); ++index) {
    const std::size_t last = parameters[index].values.size() - 1;
    if (last > 1 && (setting[index] == 0 || setting[index] == last)) room *= 0.7;
  }
  return room;
}

/// The trials' log speed-ups, weighted by their nearness.
double promise(const std::vector<Parameter>& parameters, const std::vector<Trial>& trials,
               const Setting& setting) {
  double sum = 0;
  double weights = 0;
  for (const Trial& trial : trials) {
    const double weight = std::pow(distance(parameters, setting, trial.setting), -2);
    sum += weight * std::log(trial.speedup.value_or(speedup_if_rejected));
    weights += weight;
  }
  return sum / weights;
}

}  // namespace

std::optional<Setting> next_setting(const std::vector<Parameter>& parameters,
                                    const std::vector<Trial>& trials, Step step) {
  const Setting& best = std::ranges::max_element(trials, {}, &Trial::speedup)->setting;
  std::optional<Setting> chosen;
  std::pair<double, double> highest;
  Setting setting(parameters.size());
  do {
    if (std::ranges::count(trials, setting, &Trial::setting) > 0) continue;
    const std::pair<double, double> score =
        step == Step::explore ? std::pair(emptiness(parameters, trials, setting), 0.0)
                              : std::pair(-static_cast<double>(steps_between(setting, best)),
                                          promise(parameters, trials, setting));
    if (!chosen || score > highest) std::tie(chosen, highest) = std::pair(setting, score);
  } while (advance(parameters, setting));
  return chosen;
}

}  // namespace kernel_gate::optimize
