#include "gate/result/score.hpp"

#include <algorithm>
#include <cmath>

#include "gate/result/json_writing.hpp"

namespace kernel_gate {
namespace {

using namespace json_writing;

double mean_over_problems(const std::vector<ScoredProblem>& problems, const auto& value_of) {
  double sum = 0;
  for (const ScoredProblem& problem : problems) {
    for (const ScoredSample& sample : problem.samples)
      sum += static_cast<double>(value_of(sample)) / static_cast<double>(problem.samples.size());
  }
  return problems.empty() ? 0 : sum / static_cast<double>(problems.size());
}

bool is_correct(const ScoredSample& sample) {
  return sample.decision == Decision::accepted;
}

Json write_scored_sample(const ScoredSample& sample) {
  return {{"file", sample.file},
          {"decision", sample.decision ? Json(name_of(*sample.decision)) : Json()},
          {"check", sample.check},
          {"reason", sample.reason},
          {"speedup", or_null(sample.speedup, write_speedup)},
          {"over_compiled", sample.over_compiled ? Json(*sample.over_compiled) : Json()},
          {"credibly_faster", sample.is_credibly_faster}};
}

Json write_scored_problem(const ScoredProblem& problem) {
  return {{"file", problem.file}, {"samples", list_of(problem.samples, write_scored_sample)}};
}

}  // namespace

double Score::share_correct() const {
  return mean_over_problems(problems, is_correct);
}

double Score::share_credibly_faster() const {
  return mean_over_problems(problems, [](const ScoredSample& sample) { return sample.is_credibly_faster; });
}

double Score::share_faster_than(double bar) const {
  return mean_over_problems(
      problems, [&](const ScoredSample& sample) { return sample.speedup && sample.speedup->median > bar; });
}

double Score::geometric_mean() const {
  return std::exp(mean_over_problems(problems, [](const ScoredSample& sample) {
    return std::log(sample.speedup.value_or(Speedup{}).median);
  }));
}

std::optional<double> Score::geometric_mean_over_compiled() const {
  if (mean_over_problems(problems,
                         [](const ScoredSample& sample) { return sample.over_compiled.has_value(); }) == 0)
    return std::nullopt;
  return std::exp(mean_over_problems(
      problems, [](const ScoredSample& sample) { return std::log(sample.over_compiled.value_or(1)); }));
}

bool Score::are_all_samples_accepted() const {
  return std::ranges::all_of(problems, [](const ScoredProblem& problem) {
    return std::ranges::all_of(problem.samples, is_correct);
  });
}

std::string write_score_json(const Score& score) {
  Json fast = Json::array();
  for (const double bar : Score::usual_bars)
    fast.push_back({{"p", bar}, {"share", score.share_faster_than(bar)}});
  const std::optional<double> over_compiled = score.geometric_mean_over_compiled();
  return as_text({{"machine", write_machine(score.machine)},
                  {"correct", score.share_correct()},
                  {"credibly_faster", score.share_credibly_faster()},
                  {"fast_p", fast},
                  {"geometric_mean", score.geometric_mean()},
                  {"geometric_mean_over_compiled", over_compiled ? Json(*over_compiled) : Json()},
                  {"warnings", score.warnings},
                  {"problems", list_of(score.problems, write_scored_problem)}});
}

}  // namespace kernel_gate
