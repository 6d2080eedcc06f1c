#include "gate/workflows/bisect_search.hpp"

#include <algorithm>
#include <map>

namespace kernel_gate {
namespace {

using Range = Sides<std::size_t>;
using IsSlow = std::function<bool(const BisectStep&)>;

constexpr std::size_t most_broken_commits = 24;

/// A step that was left in doubt goes by its estimate, which the last comparison then tests.
bool is_beyond_band(const BisectStep& step) {
  return step.verdict == Verdict::slower ||
         (step.verdict == Verdict::inconclusive && step.estimate->median > step.band);
}

/// Every commit is compared with the first, so that small changes add up.
class Search {
 public:
  Search(Bisection& bisection, const CommitJudge& judge, const StepListener& listener)
      : bisection_(bisection),
        judge_(judge),
        listener_(listener),
        whole_(bisection.steps.front()),
        known_{{whole_.commits.head, whole_}} {}

  void run() {
    Range range = narrow(is_beyond_band);
    if (confirm(range)) return;
    // Either one of the two was misjudged, or the slowdown has no one cause.
    for (const std::size_t commit : {range.base, range.head}) {
      if (commit != whole_.commits.base && commit != whole_.commits.head) measure(commit, is_beyond_band);
    }
    const Range second = narrow(is_beyond_band);
    if (second.head != range.head && confirm(second)) return;

    const double total = whole_.estimate->median;
    const double slack = std::min(whole_.band / 2, total / 5);
    const auto beyond = [](double change) {
      return [=](const BisectStep& step) { return step.estimate->median > change; };
    };
    range = {narrow(beyond(slack)).base, narrow(beyond(total - slack)).head};
    const bool is_confirmed = range.head > range.base && confirm(range);
    if (is_confirmed && range.head == range.base + 1) return;
    bisection_.range = is_confirmed ? range : whole_.commits;
    bisection_.finding = BisectFinding::creep;
  }

 private:
  void measure(std::size_t commit, const IsSlow& is_slow) {
    BisectStep& step = bisection_.steps.emplace_back(judge_({0, commit}, false));
    known_[commit] = step;
    step.left = bounds(is_slow);
    listener_(step);
  }

  /// Up to the first commit that is known to be slow, from the last one before it that is known not to be.
  [[nodiscard]] Range bounds(const IsSlow& is_slow) const {
    Range range = whole_.commits;
    for (const auto& [commit, step] : known_) {
      if (!step.estimate) continue;
      if (commit == range.head || is_slow(step)) return {range.base, commit};
      range.base = commit;
    }
    return range;
  }

  Range narrow(const IsSlow& is_slow) {
    while (true) {
      const Range range = bounds(is_slow);
      Range widest;
      std::size_t from = range.base;
      for (auto next = known_.upper_bound(from); from < range.head; from = (next++)->first) {
        if (next->first - from > widest.head - widest.base) widest = {from, next->first};
      }
      const auto broken = std::distance(known_.upper_bound(range.base), known_.find(range.head));
      if (widest.head - widest.base == 1 || static_cast<std::size_t>(broken) >= most_broken_commits)
        return range;
      measure((widest.base + widest.head) / 2, is_slow);
    }
  }

  bool confirm(const Range& range) {
    bisection_.range = range;
    bisection_.finding = range.head == range.base + 1 ? BisectFinding::commit : BisectFinding::unmeasurable;
    if (range.base == whole_.commits.base && range.head == whole_.commits.head) return true;
    BisectStep& step = bisection_.steps.emplace_back(judge_(range, true));
    step.left = step.verdict == Verdict::slower ? range : whole_.commits;
    listener_(step);
    return step.verdict == Verdict::slower;
  }

  Bisection& bisection_;
  const CommitJudge& judge_;
  const StepListener& listener_;
  BisectStep whole_;
  std::map<std::size_t, BisectStep> known_;
};

}  // namespace

void search_commits(Bisection& bisection, const CommitJudge& judge, const StepListener& listener) {
  Search(bisection, judge, listener).run();
}

}  // namespace kernel_gate
