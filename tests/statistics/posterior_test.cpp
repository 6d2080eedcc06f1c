#include "statistics/posterior.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace kernel_gate::statistics {
namespace {

/// P(mean > threshold) by Bayes' rule on a grid over the mean and log sd, with no t distribution in sight.
double integrate_probability_above(const std::vector<double>& ratios, double threshold) {
  double above = 0;
  double total = 0;
  for (int mean_step = -3000; mean_step < 3000; ++mean_step) {
    const double mean = threshold + (mean_step + 0.5) * 1e-4;
    double squares = 0;
    for (const double ratio : ratios) squares += (ratio - mean) * (ratio - mean);
    for (int sd_step = 0; sd_step < 80; ++sd_step) {
      const double log_sd = -7 + sd_step * 0.1;
      const double weight =
          std::exp(-static_cast<double>(ratios.size()) * log_sd - squares / 2 * std::exp(-2 * log_sd));
      total += weight;
      if (mean_step >= 0) above += weight;
    }
  }
  return above / total;
}

std::vector<double> draw(std::size_t count, std::mt19937& random) {
  std::vector<double> ratios(count);
  for (double& ratio : ratios) ratio = std::normal_distribution(0.02, 0.015)(random);
  return ratios;
}

TEST(Posterior, AgreesWithNumericalIntegration) {
  std::mt19937 random(1);
  for (const std::size_t count : {5, 6, 9, 20, 60}) {
    const std::vector<double> ratios = draw(count, random);
    EXPECT_NEAR(fit_posterior(ratios)->probability_above(0.02),
                integrate_probability_above(ratios, std::log(1.02)), 1e-3);
  }
}

TEST(Posterior, QuantilesInvertProbabilitiesAndSwappingSidesInvertsTheRatio) {
  std::mt19937 random(2);
  for (int trial = 0; trial < 500; ++trial) {
    std::vector<double> ratios = draw(3 + random() % 40, random);
    const double probability = std::uniform_real_distribution(0.01, 0.99)(random);
    const Posterior posterior = *fit_posterior(ratios);
    const double change = posterior.quantile(probability);
    EXPECT_NEAR(posterior.probability_below(change), probability, 1e-9);
    EXPECT_NEAR(posterior.probability_above(change), 1 - probability, 1e-9);
    for (double& ratio : ratios) ratio = -ratio;
    EXPECT_NEAR((1 + fit_posterior(ratios)->quantile(1 - probability)) * (1 + change), 1, 1e-9);
  }
}

TEST(Posterior, NeedsTwoRatiosAndSurvivesIdenticalOnes) {
  EXPECT_FALSE(fit_posterior(std::vector{0.1}));
  EXPECT_NEAR(fit_posterior(std::vector{0.1, 0.1, 0.1})->probability_above(0.02), 1, 1e-9);
}

}  // namespace
}  // namespace kernel_gate::statistics
