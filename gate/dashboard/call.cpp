#include "gate/dashboard/call.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>

#include "gate/config/scalars.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/system/http.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::dashboard {
namespace {

constexpr std::int64_t largest_limit = 1000;

template <typename Number>
std::optional<Number> parse_number(std::string_view text, int base = 10) {
  Number number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

}  // namespace

Fields read_json_fields(const std::string& body) {
  const auto json = nlohmann::json::parse(body, nullptr, false);
  if (!json.is_object()) throw UsageError("The body is not a JSON object. See /api/v1/openapi.json.");
  Fields fields;
  for (const auto& item : json.items()) {
    const auto text_of = [&](const nlohmann::json& value) {
      if (value.is_structured()) throw UsageError(fmt::format("'{}' takes plain values.", item.key()));
      return value.is_string() ? value.get<std::string>() : value.dump();
    };
    std::vector<std::string> values;
    if (item.value().is_array())
      std::ranges::transform(item.value(), std::back_inserter(values), text_of);
    else if (!item.value().is_null())
      values.push_back(text_of(item.value()));
    fields[item.key()] = fmt::format("{}", fmt::join(values, ","));
  }
  return fields;
}

std::string as_cursor(const store::Position& position) {
  return fmt::format("{}.{}", position.time, position.run);
}

std::optional<std::string> Call::text(const std::string& name) const {
  const auto found = fields.find(name);
  const std::string value = found == fields.end() ? "" : trim(found->second);
  return value.empty() ? std::nullopt : std::optional(value);
}

std::optional<Node> Call::field(const std::string& name) const {
  const auto value = text(name);
  if (!value) return std::nullopt;
  return Node{.kind = Node::Kind::scalar, .where = "The request", .key = name, .text = *value};
}

Node Call::required(const std::string& name) const {
  if (const auto node = field(name)) return *node;
  throw UsageError(fmt::format("The request lacks '{}'.", name));
}

store::Id Call::id() const {
  return parse_number<store::Id>(parameter).value_or(0);
}

store::Page Call::page(std::size_t usual_limit) const {
  const auto limit = field("limit");
  store::Page page{limit ? static_cast<std::size_t>(read_count(*limit, largest_limit)) : usual_limit};
  if (const auto cursor = text("cursor")) {
    const auto dot = cursor->find('.');
    const auto time = parse_number<UnixTime>(cursor->substr(0, dot));
    const auto run = parse_number<store::Id>(cursor->substr(dot + 1));
    if (dot == std::string::npos || !time || !run)
      throw UsageError("'cursor' takes the `next` of an earlier page.");
    page.before = {*time, *run};
  }
  return page;
}

store::RunFilter Call::run_filter() const {
  store::RunFilter filter{chosen_repositories(), text("branch")};
  if (auto number = field("pull_request")) {
    if (number->text.starts_with('#')) number->text.erase(0, 1);
    filter.pull_request = read_count(*number, 1'000'000'000'000);
  }
  if (const auto outcome = field("outcome")) filter.outcome = read_word<Outcome>(*outcome);
  return filter;
}

std::vector<store::Repository> Call::repositories() const {
  std::vector<store::Repository> all = store.list_repositories(viewer.token ? viewer.token->team : 0);
  std::erase_if(all, [&](const store::Repository& one) { return !viewer.can_read(one); });
  if (all.empty() && !viewer.token) refuse_as_absent();
  return all;
}

store::Repository Call::repository(store::Id id) const {
  const std::vector<store::Repository> all = repositories();
  const auto found = std::ranges::find(all, id, &store::Repository::id);
  if (found == all.end()) refuse_as_absent();
  return *found;
}

std::vector<store::Id> Call::chosen_repositories() const {
  const auto name = text("repository");
  std::vector<store::Id> ids;
  for (const store::Repository& one : repositories()) {
    if (!name || lower_case(*name) == lower_case(one.name)) ids.push_back(one.id);
  }
  if (name && ids.empty()) refuse_as_absent();
  return ids;
}

store::Run Call::run() const {
  const auto found = store.find_run(parameter);
  if (!found) refuse_as_absent();
  std::ignore = repository(found->repository);
  return *found;
}

std::vector<store::StoredJob> Call::jobs(const store::Page& page) const {
  std::vector<store::Id> ids = chosen_repositories();
  for (const store::Repository& one : repositories()) {
    if (!viewer.owns(one)) std::erase(ids, one.id);
  }
  return store.list_jobs(ids, page);
}

store::StoredJob Call::job() const {
  const auto found = store.find_job(parameter);
  if (!found || !viewer.owns(repository(found->repository))) refuse_as_absent();
  return *found;
}

std::string Call::document_of(const store::StoredJob& job) const {
  auto document = store.read_document(job);
  if (!document) refuse_as_absent();
  return std::move(*document);
}

std::string Call::document_of(const store::Run& run) const {
  auto document = store.read_document(run);
  if (!document) refuse_as_absent();
  return std::move(*document);
}

store::Series Call::series() const {
  const auto found = store.find_series(id());
  if (!found) refuse_as_absent();
  std::ignore = repository(found->repository);
  return *found;
}

void Call::refuse_as_absent() const {
  if (!viewer.token) throw Refusal(401, "This needs a token. Send it as `Authorization: Bearer TOKEN`.");
  throw Refusal(404, "There is no such thing here, or it is another team's or repository's.");
}

std::string Call::own_url() const {
  return (is_secure() ? "https://" : "http://") + request.header("host");
}

bool Call::is_secure() const {
  return request.header("x-forwarded-proto").starts_with("https") ||
         request.header("origin").starts_with("https://");
}

}  // namespace kernel_gate::dashboard
