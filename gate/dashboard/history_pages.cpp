// A repository's trends, and one configuration's history.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "gate/dashboard/assets.hpp"
#include "gate/dashboard/history.hpp"
#include "gate/dashboard/layout.hpp"
#include "gate/dashboard/pages.hpp"
#include "gate/result/units.hpp"

namespace kernel_gate::dashboard::pages {
namespace {

using store::Measurement;

constexpr std::size_t latest_runs = 10;
constexpr std::size_t most_open_trends = 30;
constexpr std::size_t most_open_findings = 5;

bool has_plots() {
  return std::ranges::count(dashboard_assets(), "chart.js", &EmbeddedFile::name) > 0;
}

std::string describe(const Change& change) {
  return fmt::format("{} ({} to {})", format_change(change.median), format_change(change.low),
                     format_change(change.high));
}

std::string describe_change_in(const Measurement& one) {
  return one.verdict == Verdict::skipped ? "untouched"
                                         : describe({std::expm1(one.change.centre), one.low, one.high});
}

std::string describe_axes(const store::Series& series, const std::string& hardware) {
  const Configuration& row = series.configuration;
  const std::string metric = series.metric == MetricName::time ? ", host time" : ", device time";
  return fmt::format(
      "{}{}, {}, {}{}", row.case_name ? *row.case_name + ", " : "",
      row.is_of_suite() ? row.runtime
                        : fmt::format("batch {}, {}, {}", row.batch_size, row.runtime, row.dtype),
      format_count(static_cast<std::size_t>(row.threads), "thread"),
      hardware.empty() ? name_of(row.device) : hardware, row.device == Device::cuda ? metric : "");
}

Data trend_badge(const Chain& chain) {
  const Verdict verdict = chain.verdict();
  if (verdict == Verdict::equivalent)
    return badge("equivalent", chain.findings.empty() ? "steady" : "back where it was");
  return badge(name_of(verdict),
               fmt::format("{} {}", name_of(verdict), format_change(chain.flagged_change())));
}

/// From which the findings have stayed on the side that they end on.
const Measurement& start_of_trend(const Chain& chain) {
  double sum = 0;
  const Finding* start = &chain.findings.front();
  for (const Finding& finding : chain.findings) {
    if (sum * std::copysign(1.0, chain.flagged_change()) <= chain.links[finding.first].merge.band)
      start = &finding;
    sum += std::log1p(finding.change.median);
  }
  return chain.links[start->first].merge;
}

struct Trend {
  Verdict verdict = Verdict::skipped;  ///< Skipped if no merge was measured.
  double change = 0;
  store::Series series;
  std::string hardware;
  Data measured;
};

Trend trend_of(const Chain& chain, const store::Series& series, const store::Repository& owner,
               Historian& historian) {
  const Verdict verdict = chain.verdict();
  const Measurement* since = verdict == Verdict::equivalent ? nullptr : &start_of_trend(chain);
  const Measurement* latest = latest_in(chain);
  const double change = since == nullptr ? 0 : chain.flagged_change();
  const auto cost = latest == nullptr ? std::nullopt : historian.cost(series, *latest);
  return {verdict,
          change,
          series,
          chain.hardware,
          {{"trend", trend_badge(chain)},
           {"since", since == nullptr ? Data() : commit_link(owner, since->commits.head)},
           {"since_time", since == nullptr ? "" : format_minute(since->position.time)},
           {"merges", chain.links.size()},
           {"time", latest == nullptr ? "" : format_time(latest->seconds.head)},
           {"cost", format_figure(cost)},
           {"added_cost",
            cost && verdict == Verdict::slower ? format_figure(*cost - *cost / (1 + change)) : ""}}};
}

/// The worst first.
std::vector<Trend> trends_of(const Call& call, const store::Repository& owner) {
  Historian historian(call);
  std::vector<Trend> trends;
  for (const store::Series& one : call.store.list_series(owner.id)) {
    const History history = historian.read(one);
    if (history.chains.empty()) trends.push_back({.series = one});
    for (const Chain& chain : history.chains) trends.push_back(trend_of(chain, one, owner, historian));
  }
  std::ranges::stable_sort(trends, std::greater(), [](const Trend& trend) {
    return std::tuple(trend.verdict == Verdict::slower, std::abs(trend.change),
                      trend.verdict != Verdict::skipped);
  });
  return trends;
}

Data trends_view(const std::vector<Trend>& trends, const std::string& branch) {
  const auto count = [&](Verdict verdict) {
    return static_cast<std::size_t>(std::ranges::count(trends, verdict, &Trend::verdict));
  };
  const std::size_t measured = trends.size() - count(Verdict::skipped);
  Data open;
  Data rest;
  for (const Trend& trend : trends) {
    (open.size() < most_open_trends ? open : rest)
        .push_back({{"id", trend.series.id},
                    {"workload", trend.series.configuration.workload},
                    {"axes", describe_axes(trend.series, trend.hardware)},
                    {"measured", trend.measured}});
  }
  return {{"branch", branch.empty() ? "main" : branch},
          {"measured", measured > 0 ? format_count(measured, "configuration") : ""},
          {"slower", count(Verdict::slower) > 0 ? Data(count(Verdict::slower)) : Data()},
          {"open", table_of(open)},
          {"rest", table_of(rest)},
          {"rest_count", rest.size()}};
}

class HistoryView {
 public:
  HistoryView(const Call& call, const store::Series& series)
      : call_(call), series_(series), owner_(call.repository(series.repository)), historian_(call) {}

  Data describe_series() {
    const History history = historian_.read(series_, call_.page(usual_runs_in_history));
    const std::vector<Measurement> latest = call_.store.list_measurements(series_.id, false, {latest_runs});
    return {{"id", series_.id},
            {"repository", repository_link(owner_)},
            {"workload", series_.configuration.workload},
            {"axes", describe_axes(series_, "")},
            {"chains", list_of(history.chains, [&](const Chain& chain) { return chain_view(chain); })},
            {"older", url_of_older(call_, history.next)},
            {"latest", list_of(latest, [&](const Measurement& one) { return measurement_view(one); })},
            {"has_plots", has_plots()}};
  }

 private:
  static std::string time_cell(const Measurement& one) {
    return one.verdict == Verdict::skipped ? "" : format_time(one.seconds.head);
  }

  std::string note_on(const Link& one) {
    std::vector<std::string> notes;
    if (one.follows_gap) notes.emplace_back("after a gap");
    if (one.changes_hardware) notes.push_back("now on " + historian_.hardware(series_, one.merge.runner));
    if (one.runs > 1) notes.push_back(format_count(one.runs, "run"));
    return fmt::format("{}", fmt::join(notes, "; "));
  }

  [[nodiscard]] Data measurement_view(const Measurement& one) const {
    return {{"run", one.run},
            {"verdict", name_of(one.verdict)},
            {"change", describe_change_in(one)},
            {"time", time_cell(one)},
            {"origin", origin_of_change(owner_, one.branch, one.pull_request)},
            {"head", commit_link(owner_, one.commits.head)},
            {"started", format_minute(one.position.time)}};
  }

  [[nodiscard]] Data finding_view(const Finding& finding, const Chain& chain) const {
    const Sides<std::string> ends = chain.ends_of(finding);
    const Measurement& first = chain.links[finding.first].merge;
    return {{"tone", finding.change.median > 0 ? "fail" : "pass"},
            {"is_step", finding.first == finding.last},
            {"change", describe(finding.change)},
            {"merges", finding.last - finding.first + 1},
            {"base", commit_link(owner_, ends.base)},
            {"head", commit_link(owner_, ends.head)},
            {"since", format_minute(first.position.time)},
            {"run", first.run},
            {"spans_gap", finding.spans_gap},
            {"direct", finding.direct ? measurement_view(*finding.direct) : Data()},
            {"command", confirming_command(series_, ends)}};
  }

  /// For history.js.
  Data plotted(const Link& one, int flag) {
    const Measurement& merge = one.merge;
    const std::string commit = commit_url(owner_, merge.commits.head);
    const auto cost = historian_.cost(series_, merge);
    std::vector<std::string> lines{"Index " + describe(one.index), "This merge " + describe_change_in(merge),
                                   note_on(one)};
    if (merge.verdict != Verdict::skipped)
      lines.push_back(time_cell(merge) + " on " + historian_.hardware(series_, merge.runner));
    if (cost) lines.push_back(format_figure(cost) + " per million items");
    std::erase(lines, "");
    return {{"commit", merge.commits.head.substr(0, 7)},
            {"time", format_minute(merge.position.time)},
            {"index", {one.index.low, one.index.median, one.index.high}},
            {"seconds", merge.seconds.head},
            {"flag", flag},
            {"gap", one.follows_gap},
            {"hardware", one.changes_hardware},
            {"url", commit.empty() ? "/runs/" + merge.run : commit},
            {"lines", lines}};
  }

  std::string points_as_json(const Chain& chain) {
    Data points = Data::array();
    for (std::size_t index = 0; index < chain.links.size(); ++index) {
      int flag = 0;
      for (const Finding& finding : chain.findings) {
        if (finding.first <= index && index <= finding.last) flag = finding.change.median > 0 ? 1 : -1;
      }
      points.push_back(plotted(chain.links[index], flag));
    }
    return points.dump(-1, ' ', false, Data::error_handler_t::replace);
  }

  /// Findings and merges are the newest first.
  Data chain_view(const Chain& chain) {
    Data findings;
    Data earlier;
    for (std::size_t index = chain.findings.size(); index-- > 0;)
      (findings.size() < most_open_findings ? findings : earlier)
          .push_back(finding_view(chain.findings[index], chain));
    Data merges;
    for (std::size_t index = chain.links.size(); index-- > 0;) {
      const Link& one = chain.links[index];
      merges.emplace_back(measurement_view(one.merge))
          .update({{"index", format_change(one.index.median)},
                   {"cost", format_figure(historian_.cost(series_, one.merge))},
                   {"note", note_on(one)}});
    }
    return {{"trend", trend_badge(chain)},   {"length", format_count(chain.links.size(), "merge")},
            {"hardware", chain.hardware},    {"findings", std::move(findings)},
            {"earlier", std::move(earlier)}, {"points", has_plots() ? points_as_json(chain) : ""},
            {"merges", std::move(merges)}};
  }

  const Call& call_;
  const store::Series& series_;
  store::Repository owner_;
  Historian historian_;
};

}  // namespace

Response repository(const Call& call) {
  const store::Repository owner = call.repository(call.id());
  return page(call, owner.name, "repository_page",
              {{"id", owner.id},
               {"home", link(owner.url, owner.name)},
               {"trends", trends_view(trends_of(call, owner), owner.default_branch)},
               {"runs", runs_table(call.store.list_runs({{owner.id}}, {latest_runs}), {owner})},
               {"runs_url", runs_url(owner)},
               {"can_change_access", call.viewer.can_publish(owner)},
               {"is_public", owner.is_public}});
}

Response series(const Call& call) {
  const store::Series found = call.series();
  return page(call, found.configuration.key(), "series_page", HistoryView(call, found).describe_series());
}

}  // namespace kernel_gate::dashboard::pages
