// The proposers that need no model.
#include <fmt/format.h>

#include <algorithm>

#include "gate/optimize/next_setting.hpp"
#include "gate/optimize/proposer.hpp"
#include "gate/optimize/recipes/next_recipes.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::optimize {
namespace {

class ParameterSearch final : public Proposer {
 public:
  ParameterSearch(std::string source, std::vector<Parameter> parameters)
      : source_(std::move(source)), parameters_(std::move(parameters)) {}

  Proposal propose(const Optimization& job, int round, const Allowance& /*allowance*/) override {
    Setting own;
    for (const Parameter& parameter : parameters_) own.push_back(parameter.own);
    std::vector<Trial> trials{{own, 1.0}};
    for (const Candidate& each : job.candidates) {
      if (const auto setting = setting_of(each.idea))
        trials.push_back({*setting, each.speedup ? std::optional(each.speedup->median) : std::nullopt});
    }
    const std::vector<const Candidate*> kept = job.contenders();
    const bool is_lost = kept.empty() && job.candidates.size() % 2 == 0;
    const Step step = round == 1 || is_lost ? Step::explore : Step::refine;
    const auto setting = next_setting(parameters_, trials, step);
    if (!setting) throw Exhausted("Every setting was tried.");
    return {.parent = step == Step::refine && !kept.empty() ? kept.front()->number : 0,
            .idea = describe_setting(parameters_, *setting),
            .source = apply_setting(source_, parameters_, *setting)};
  }

 private:
  /// The reverse of `describe_setting`.
  [[nodiscard]] std::optional<Setting> setting_of(const std::string& idea) const {
    const std::string whole = idea + ", ";
    std::string_view rest = whole;
    Setting setting;
    for (const Parameter& parameter : parameters_) {
      const auto part = [&](const std::string& value) {
        return fmt::format("{}={}, ", parameter.name, value);
      };
      const auto value = std::ranges::find_if(
          parameter.values, [&](const std::string& each) { return rest.starts_with(part(each)); });
      if (value == parameter.values.end()) return std::nullopt;
      rest.remove_prefix(part(*value).size());
      setting.push_back(static_cast<std::size_t>(value - parameter.values.begin()));
    }
    return setting;
  }

  std::string source_;
  std::vector<Parameter> parameters_;
};

class RecipeSearch final : public Proposer {
 public:
  explicit RecipeSearch(Cookbook cookbook) : cookbook_(std::move(cookbook)) {}

  Proposal propose(const Optimization& job, int /*round*/, const Allowance& /*allowance*/) override {
    std::vector<RecipeTrial> trials;
    for (const Candidate& each : job.candidates)
      trials.push_back({recipes_of(each.idea), each.seems_faster() ? each.speedup->median : 0});
    auto next = next_recipes(cookbook_.suggested(), trials);
    // One recipe can leave nothing for another to do.
    while (next &&
           std::ranges::any_of(job.candidates, [&, source = cookbook_.rewrite(*next)](const Candidate& each) {
             return plain_source(each.source) == source;
           })) {
      trials.push_back({*next});
      next = next_recipes(cookbook_.suggested(), trials);
    }
    if (!next)
      throw Exhausted(
          "All that the profile suggests was tried. Declare parameters with [TUNE], or use a model, for "
          "more.");
    Proposal proposal{.source = cookbook_.rewrite(*next)};
    for (const Recipe recipe : *next)
      proposal.idea += fmt::format("{}{}", proposal.idea.empty() ? "" : ", ", name_of(recipe));
    for (std::size_t index = 0; index < job.candidates.size(); ++index) {
      const Recipes& earlier = trials[index].recipes;
      if (earlier.size() + 1 == next->size() && !earlier.empty() && std::ranges::includes(*next, earlier))
        proposal.parent = job.candidates[index].number;
    }
    return proposal;
  }

 private:
  static Recipes recipes_of(const std::string& idea) {
    Recipes recipes;
    for (const std::string& name : split(idea, ',')) {
      if (const auto recipe = from_name<Recipe>(trim(name))) recipes.insert(*recipe);
    }
    return recipes;
  }

  Cookbook cookbook_;
};

}  // namespace

std::unique_ptr<Proposer> search_proposer(Subject& subject, Progress& progress) {
  const std::string file = subject.rewritable().name;
  const std::string source = plain_source(subject.original());
  if (auto parameters = find_parameters(source, file); !parameters.empty())
    return std::make_unique<ParameterSearch>(source, std::move(parameters));
  const ProfileRun* profile = mentions(source, "torch") ? subject.profile(progress) : nullptr;
  if (profile != nullptr && file.ends_with(".py")) {
    Cookbook cookbook(subject.parser(), source, file, *profile);
    if (!cookbook.suggested().empty()) return std::make_unique<RecipeSearch>(std::move(cookbook));
  }
  for (const Profile& row : profile != nullptr ? profile->profiles : std::vector<Profile>{}) {
    if (!row.problem.empty())
      throw UsageError(
          fmt::format("The search needs a profile of {}, and that failed: {}.", file, row.problem));
  }
  throw UsageError(
      fmt::format("Without a model, there is nothing to search in {}. Declare a parameter, as in `BLOCK = 16 "
                  " # [TUNE] 16, 64, 256`; "
                  "or set ANTHROPIC_API_KEY; or pass --base-url or --command. On a server, only its admin "
                  "can add a model.",
                  file));
}

}  // namespace kernel_gate::optimize
