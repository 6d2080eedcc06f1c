#include "gate/worker/invocation.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <sstream>

namespace kernel_gate {
namespace {

using Json = nlohmann::json;

class Means {
 public:
  void add(const std::string& name, double seconds, const std::string& error = "") {
    const auto [entry, is_new] = places_.emplace(name, benchmarks_.size());
    if (is_new) benchmarks_.push_back({.name = name});
    ReportedBenchmark& benchmark = benchmarks_[entry->second];
    benchmark.seconds += (seconds - benchmark.seconds) / ++counts_[name];
    if (!error.empty()) {
      benchmark.error = error;
    } else if (std::isnan(seconds) || seconds < 1e-15 || seconds > 1e9) {
      benchmark.error = "It reports no positive time";
    }
  }

  [[nodiscard]] bool has(const std::string& name) const { return places_.contains(name); }
  std::vector<ReportedBenchmark> take() { return std::move(benchmarks_); }

 private:
  std::vector<ReportedBenchmark> benchmarks_;
  std::map<std::string, std::size_t> places_;
  std::map<std::string, int> counts_;
};

void add_google_benchmark(const Json& entry, Means& means) {
  static const std::map<std::string, double> seconds_in{{"ns", 1e-9}, {"us", 1e-6}, {"ms", 1e-3}, {"s", 1}};
  const auto name = entry.value("run_name", entry.at("name").get<std::string>());
  // The mean follows its repetitions, unless only aggregates are reported.
  const auto aggregate = entry.value("aggregate_name", "");
  if (entry.value("skipped", false) || (!aggregate.empty() && (aggregate != "mean" || means.has(name))))
    return;
  if (entry.value("error_occurred", false))
    return means.add(name, 0, "It reports an error: " + entry.value("error_message", ""));
  means.add(name, entry.at("real_time").get<double>() * seconds_in.at(entry.value("time_unit", "ns")));
}

std::optional<double> nvbench_summary(const Json& state, std::string_view tag) {
  for (const Json& summary : state.at("summaries")) {
    if (summary.at("tag").get<std::string>() != tag) continue;
    for (const Json& item : summary.at("data")) {
      const Json& value = item.at("value");
      if (item.at("name") == "value")
        return value.is_string() ? std::stod(value.get<std::string>()) : value.get<double>();
    }
  }
  return std::nullopt;
}

void add_nvbench(const Json& entry, Means& means) {
  for (const Json& state : entry.at("states")) {
    if (state.value("is_skipped", false)) continue;
    std::optional<double> seconds;
    for (const char* tag : {"nv/cold/time/gpu/mean", "nv/batch/time/gpu/mean", "nv/cpu_only/time/cpu/mean"}) {
      if (!seconds) seconds = nvbench_summary(state, tag);
    }
    means.add(entry.at("name").get<std::string>() + " " + state.at("name").get<std::string>(),
              seconds.value_or(0));
  }
}

/// Google Benchmark writes these bare for a counter, which JSON does not allow.
std::string without_bare_words(std::string_view text) {
  std::string cleaned;
  std::istringstream lines{std::string(text)};
  for (std::string line; std::getline(lines, line); cleaned += line + "\n") {
    for (const std::string_view word : {": NaN", ": -NaN", ": Infinity", ": -Infinity"}) {
      const auto start = line.rfind(word);
      if (start != std::string::npos &&
          line.find_first_not_of(",\r", start + word.size()) == std::string::npos)
        line.replace(start, word.size(), ": 0");
    }
  }
  return cleaned;
}

}  // namespace

const ReportedBenchmark* Invocation::find(const std::string& name) const {
  const auto found = std::ranges::find(benchmarks, name, &ReportedBenchmark::name);
  return found == benchmarks.end() ? nullptr : &*found;
}

std::vector<ReportedBenchmark> read_benchmark_json(std::string_view text) {
  const std::string cleaned = "\n" + without_bare_words(text);
  std::istringstream stream(cleaned.substr(std::min(cleaned.find("\n{"), cleaned.size())));
  Means means;
  try {
    Json document;
    stream >> document;
    for (const Json& entry : document.at("benchmarks"))
      (entry.contains("states") ? add_nvbench : add_google_benchmark)(entry, means);
  } catch (const std::exception& error) {
    throw std::invalid_argument(std::string("Its JSON is neither Google Benchmark's nor nvbench's: ") +
                                error.what());
  }
  std::vector<ReportedBenchmark> benchmarks = means.take();
  if (benchmarks.empty())
    throw std::invalid_argument("Its JSON holds no benchmark that ran. Check its filter");
  return benchmarks;
}

}  // namespace kernel_gate
