#include "gate/profile/suggestions.hpp"

#include <algorithm>

#include "gate/profile/op_catalog.hpp"
#include "gate/profile/roofline.hpp"
#include "gate/profile/rules.hpp"

namespace kernel_gate {
namespace {

constexpr double default_least_share = 0.05;

/// For each site that a rule is about, the share of its calls.
using Evidence = std::map<std::size_t, double>;

bool has_any(const Words& words, const Words& wanted) {
  return std::ranges::any_of(wanted, [&](const std::string& word) { return words.contains(word); });
}

bool runs_any(const Site& site, const Words& kernels) {
  return std::ranges::any_of(site.device_work, [&](const DeviceWork& work) {
    return std::ranges::any_of(
        kernels, [&](const std::string& part) { return work.name.find(part) != std::string::npos; });
  });
}

bool matches(const Rule& rule, const Site& site) {
  return (rule.op.empty() || has_any(site.facts, rule.op)) &&
         (rule.with.empty() || has_any(site.facts, rule.with)) && !has_any(site.facts, rule.without) &&
         (rule.within.empty() || rule.within.contains(bare_name(site.op.within))) &&
         (rule.kernel.empty() || runs_any(site, rule.kernel)) && site.op.calls >= rule.least_calls;
}

class Adviser {
 public:
  Adviser(const Breakdown& breakdown, const std::optional<Peaks>& peaks)
      : breakdown_(breakdown),
        peaks_(peaks.value_or(Peaks{})),
        sites_(breakdown.sites),
        whole_seconds_(breakdown.seconds) {
    Words loops;
    for (const Site& site : sites_) {
      if (site.facts.contains("loop")) loops.insert(site.op.source.place());
    }
    for (Site& site : sites_) {
      site.facts.erase("loop");
      if (!site.facts.empty() && loops.contains(site.op.source.place())) site.facts.insert("in_loop");
      if (site.op.kind == OpKind::outside_ops && site.op.source.line > 0) site.facts.insert("python");
      if (site.op.roof && site.op.roof->bound == Bound::launch && !site.facts.empty())
        site.facts.insert("launch_bound");
    }
    for (const Step& step : breakdown.steps) describe(step);
    if (!breakdown.device) return;
    whole_seconds_ = std::max(whole_seconds_, breakdown.device->busy_seconds);
    idle_seconds_ = whole_seconds_ - breakdown.device->busy_seconds;
    Site& idle = sites_.emplace_back();
    idle.op.calls = breakdown.device->kernels;
    idle.host_seconds = idle_seconds_;
    idle.facts = {"idle"};
  }

  /// Empty unless the rule fires. What it is about is no evidence for later rules.
  std::optional<Suggestion> apply(const Rule& rule, const std::optional<std::set<std::size_t>>& suspects) {
    const Configuration& row = breakdown_.configuration;
    if (rule.device.value_or(row.device) != row.device || rule.unless_runtime.contains(row.runtime))
      return std::nullopt;
    Evidence evidence = rule.sequence.empty() ? matching_sites(rule) : matching_steps(rule);
    std::erase_if(evidence, [&](const auto& entry) { return claimed_.contains(entry.first); });
    if (evidence.empty()) return std::nullopt;
    const auto cost = [&](const auto& entry) { return gain_of({entry}); };
    const SourceLine source = sites_[std::ranges::max_element(evidence, {}, cost)->first].op.source;
    if (rule.whole_lines) add_rest_of_lines(evidence);
    const double gain = std::min(1.0, (gain_of(evidence) - kept_seconds(rule, evidence)) / whole_seconds_);
    const auto is_suspect = [&](const auto& entry) { return suspects->contains(entry.first); };
    if (suspects ? gain <= 0 || std::ranges::none_of(evidence, is_suspect)
                 : gain < rule.least_share.value_or(default_least_share))
      return std::nullopt;
    for (const auto& [site, share] : evidence) claimed_.insert(site);
    return Suggestion{rule.name, rule.finding, rule.fix, rule.link, source, gain};
  }

 private:
  struct StepFacts {
    Words words;
    bool is_view = false;
    bool is_heavy = true;  ///< So that it cannot be a detail of a sequence.
  };

  void describe(const Step& step) {
    if (!steps_.empty() && steps_.back().words.contains("convolution")) {
      for (const std::size_t site : step.sites) sites_[site].facts.insert("after_convolution");
    }
    StepFacts& facts = steps_.emplace_back();
    if (!step.name.starts_with("aten::")) return;
    const OpClass kind = class_of(step.name);
    const bool only_wraps = kind == OpClass::wrapper && sites_[step.sites.front()].op.name == step.name;
    facts = {{bare_name(step.name)},
             kind == OpClass::view || only_wraps,
             kind == OpClass::opaque && step.name != "aten::arange"};
    // What a composite op of PyTorch's does inside is not the user's to rewrite.
    if (kind == OpClass::unknown || step.name == "aten::scaled_dot_product_attention") return;
    for (const std::size_t site : step.sites)
      facts.words.insert(sites_[site].facts.begin(), sites_[site].facts.end());
    facts.is_heavy = facts.is_heavy || has_any(facts.words, {"product", "convolution"});
  }

  [[nodiscard]] Evidence matching_sites(const Rule& rule) const {
    Evidence evidence;
    for (std::size_t index = 0; index < sites_.size(); ++index) {
      if (matches(rule, sites_[index])) evidence[index] = 1;
    }
    return evidence;
  }

  /// The step after the sequence, if it starts at `step`.
  [[nodiscard]] std::optional<std::size_t> end_of_sequence(const Rule& rule, std::size_t step) const {
    if (!has_any(steps_[step].words, rule.sequence.front())) return std::nullopt;
    for (const Words& wanted : rule.sequence) {
      std::int64_t skipped = 0;
      for (; step < steps_.size() && !has_any(steps_[step].words, wanted) && skipped <= rule.gap; ++step)
        skipped += steps_[step].is_view ? 0 : 1 + (steps_[step].is_heavy ? rule.gap : 0);
      if (step++ == steps_.size() || skipped > rule.gap) return std::nullopt;
    }
    return step;
  }

  [[nodiscard]] Evidence matching_steps(const Rule& rule) const {
    Evidence evidence;
    for (std::size_t start = 0, counted = 0; start < steps_.size(); ++start) {
      const std::size_t end = end_of_sequence(rule, start).value_or(0);
      for (counted = std::max(counted, start); counted < end; ++counted) {
        for (const std::size_t site : breakdown_.steps[counted].sites)
          evidence[site] = std::min(1.0, evidence[site] + 1 / sites_[site].op.calls);
      }
    }
    return evidence;
  }

  void add_rest_of_lines(Evidence& evidence) const {
    Words lines;
    for (const auto& [site, share] : evidence) lines.insert(sites_[site].op.source.place());
    lines.erase("");
    for (std::size_t index = 0; index < sites_.size(); ++index) {
      if (lines.contains(sites_[index].op.source.place())) evidence[index] = 1;
    }
  }

  /// If it all took no time. The host's time counts on a GPU only as far as that is idle.
  [[nodiscard]] double gain_of(const Evidence& evidence) const {
    double own = 0;
    double host = 0;
    for (const auto& [site, share] : evidence) {
      own += share * sites_[site].op.seconds;
      host += share * sites_[site].host_seconds;
    }
    return own + std::min(host, idle_seconds_);
  }

  [[nodiscard]] double kept_seconds(const Rule& rule, const Evidence& evidence) const {
    double pass = 0;
    double arithmetic = 0;
    for (const auto& [index, share] : evidence) {
      const Site& site = sites_[index];
      double traffic = 0;
      for (const Site::Use& use : site.uses) {
        traffic += use.calls * traffic_seconds(use.work, peaks_);
        if (site.facts.contains("product"))
          arithmetic += share * use.calls * arithmetic_seconds(use.work, peaks_);
      }
      pass = std::max(pass, share * std::min(traffic, site.op.seconds));
    }
    return std::max(rule.keeps_one_pass ? pass : 0, rule.keeps_arithmetic * arithmetic);
  }

  const Breakdown& breakdown_;
  Peaks peaks_;
  std::vector<Site> sites_;
  std::vector<StepFacts> steps_;
  double whole_seconds_;
  double idle_seconds_ = 0;
  std::set<std::size_t> claimed_;
};

}  // namespace

std::vector<Suggestion> suggest_fixes(const Breakdown& breakdown, const std::optional<Peaks>& peaks,
                                      const std::optional<std::set<std::size_t>>& suspects) {
  Adviser adviser(breakdown, peaks);
  std::vector<Suggestion> suggestions;
  for (const Rule& rule : built_in_rules()) {
    if (auto suggestion = adviser.apply(rule, suspects)) suggestions.push_back(std::move(*suggestion));
  }
  std::ranges::stable_sort(suggestions, std::greater(), &Suggestion::most_gain);
  return suggestions;
}

}  // namespace kernel_gate
