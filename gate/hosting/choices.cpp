#include "gate/hosting/choices.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "gate/config/runtimes.hpp"
#include "gate/config/scalars.hpp"
#include "gate/plan/new_run.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/revision/named_sources.hpp"
#include "gate/system/json.hpp"

namespace kernel_gate::hosting {
namespace {

constexpr std::size_t most_job_rows = 48;
constexpr double longest_job_seconds = 3600;

template <typename Read>
auto read_list(const std::optional<Node>& node, std::string_view example, Read read) {
  std::vector<std::invoke_result_t<Read, const Node&>> values;
  for (const Node& word : node ? node->words(example) : std::vector<Node>{}) {
    if (auto value = read(word); std::ranges::count(values, value) == 0) values.push_back(std::move(value));
    if (values.size() > most_job_rows) word.refuse(fmt::format("'{}' has too many values.", node->key));
  }
  return values;
}

Choices read_choices(const FieldReader& field, const std::string& path) {
  Choices choices{read_list(field("runtimes"), default_runtime, read_runtime),
                  read_list(field("dtypes"), "float32", read_dtype),
                  read_list(field("batch_sizes"), "1, 8",
                            [](const Node& word) { return read_count(word, 1'000'000'000); })};
  for (const std::string& runtime : choices.runtimes) {
    if (const RuntimeTraits& traits = traits_of(runtime); traits.invokes() || !traits.opens(path))
      throw UsageError(fmt::format("The runtime `{}` cannot run {}. Choose another.", runtime, path));
  }
  const auto count = [](const auto& values) { return std::max<std::size_t>(1, values.size()); };
  if (count(choices.runtimes) * count(choices.dtypes) * count(choices.batch_sizes) > most_job_rows)
    throw UsageError(fmt::format(
        "A job takes up to {} combinations of runtime, dtype and batch size. Choose fewer.", most_job_rows));
  if (const auto device = field("device")) choices.device = read_device(*device);
  if (const auto price = field("price_per_hour")) choices.price_an_hour = read_price(*price);
  if (const auto time = field("max_time")) {
    if (read_duration(*time) > longest_job_seconds) time->refuse("'max_time' can be up to 1h.");
    choices.most_seconds = std::llround(std::ceil(read_duration(*time)));
  }
  return choices;
}

}  // namespace

std::string Choices::to_json() const {
  return dump_json({{"runtimes", runtimes},
                    {"dtypes", dtypes},
                    {"batch_sizes", batch_sizes},
                    {"device", name_of(device)},
                    {"price_per_hour", price_an_hour ? nlohmann::json(*price_an_hour) : nlohmann::json()},
                    {"max_time", most_seconds}});
}

Choices Choices::from_json(const std::string& text) {
  const nlohmann::json json = parse_json(text);
  Choices choices;
  json.at("runtimes").get_to(choices.runtimes);
  json.at("dtypes").get_to(choices.dtypes);
  json.at("batch_sizes").get_to(choices.batch_sizes);
  choices.device = from_name<Device>(text_at(json, "/device")).value();
  if (const auto& price = json.at("price_per_hour"); !price.is_null())
    choices.price_an_hour = price.get<double>();
  choices.most_seconds = whole_at(json, "/max_time");
  return choices;
}

std::vector<std::string> Choices::matrix_flags() const {
  std::vector<std::string> flags{fmt::format("--device={}", name_of(device))};
  if (!runtimes.empty()) flags.push_back(fmt::format("--runtimes={}", fmt::join(runtimes, ",")));
  if (!dtypes.empty()) flags.push_back(fmt::format("--dtypes={}", fmt::join(dtypes, ",")));
  for (const std::int64_t size : batch_sizes) flags.push_back(fmt::format("--batch-sizes={}", size));
  return flags;
}

store::HostedJob add_job(const Host& host, const store::Workload& workload, JobKind kind,
                         const FieldReader& field) {
  host.require_jobs();
  if (kind == JobKind::optimize && !is_source_file(workload.path))
    throw UsageError("A saved model has no source to rewrite. Profile it, or add the Python that builds it.");
  std::vector<std::string_view> names;
  for (const Site& site : host.sites) names.push_back(site.name);
  const auto runner = field("runner");
  const auto chosen = std::ranges::find(names, runner ? runner->text : names.front());
  if (chosen == names.end())
    runner->refuse(fmt::format("this server has no such runner. {}", suggest(runner->text, names)));
  const Choices choices = read_choices(field, workload.path);
  const std::string id = new_id();
  host.store.add_hosted_job(
      {{}, id, workload.team, workload.id, kind, std::string(*chosen), choices.to_json(), workload.commit});
  auto job = host.store.find_hosted_job(id);
  if (!job) throw UsageError("That workload has just been deleted.");
  return std::move(*job);
}

}  // namespace kernel_gate::hosting
