// The Anthropic Messages API, and servers that speak OpenAI's chat completions.
#include <fmt/format.h>

#include <algorithm>

#include "gate/optimize/model.hpp"
#include "gate/optimize/reply_stream.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/system/backend.hpp"
#include "gate/system/environment.hpp"
#include "gate/system/json.hpp"
#include "gate/system/secrets.hpp"
#include "gate/system/stopwatch.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::optimize {
namespace {

constexpr std::string_view default_anthropic_model = "claude-opus-5-5";
constexpr std::int64_t anthropic_reply_tokens = 32'000;  // Thinking counts too.
constexpr double check_seconds = 120;

constexpr const char* cut_short = "The reply was cut short at the limit on tokens.";
constexpr const char* refused = "The model refused to answer.";
constexpr const char* circling = "The reply was stopped, as it kept repeating itself.";
constexpr const char* endless = "The reply was stopped at the limit on its time.";
constexpr const char* broken_off = "The reply broke off before its end.";
constexpr const char* nonsense = "The server's answer is not a model's reply.";

struct Service {
  std::string url;
  std::string key_variable;
  std::string key;
};

Service locate(const ModelChoice& choice, const std::string& prefix, const std::string& usual_url) {
  Service service{.key_variable = prefix + "_API_KEY"};
  const auto from_environment = environment_variable((prefix + "_BASE_URL").c_str());
  service.url = trim(choice.base_url.value_or(from_environment.value_or(usual_url)));
  service.key = trim(environment_variable(service.key_variable.c_str()).value_or(""));
  if (origin_of(service.url).empty() || service.url.find_first_of("?#@ ") != std::string::npos) {
    throw UsageError(fmt::format("{}: give an http or https URL without a query or credentials, as in {}.",
                                 choice.base_url ? "--base-url" : prefix + "_BASE_URL", usual_url));
  }
  if (std::ranges::any_of(service.key, [](unsigned char letter) { return std::isgraph(letter) == 0; }))
    throw UsageError(service.key_variable + " has spaces or odd characters in it. Copy the key again.");
  if (service.key.empty() && origin_of(service.url) == origin_of(usual_url))
    throw UsageError(
        fmt::format("Put your key in {}, or name another server with --base-url.", service.key_variable));
  // People paste the URL with or without the last parts.
  for (const std::string_view end : {"/", "/chat/completions", "/messages"}) {
    if (service.url.ends_with(end)) service.url.resize(service.url.size() - end.size());
  }
  return service;
}

/// Most often, about its length.
bool is_about_question(const BackendError& error) {
  return error.status == 400 || error.status == 413 || error.status == 422;
}

/// A reasoning model may not get a word out within a few tokens.
bool has_reached_limit(const BackendError& error) {
  return error.status == 400 && mentions(error.what(), "limit was reached");
}

/// What the parts of a reply have said so far.
struct Draft {
  std::string text;
  std::int64_t prompt_tokens = 0;
  std::int64_t reply_tokens = 0;
  std::int64_t parts = 0;
  bool has_ended = false;
  std::string problem;
};

class HttpModel : public Model {
 public:
  [[nodiscard]] std::string name() const override { return served_name_.empty() ? model_ : served_name_; }

  Answer ask(const Question& question) override {
    try {
      Answer answer = exchange(question);
      if (answer.tokens <= 0) answer.tokens = estimate_tokens(question.prompt) + estimate_tokens(answer.text);
      answer.text = redact(std::move(answer.text));
      return answer;
    } catch (const BackendError& error) {
      if (is_about_question(error)) return {.problem = fmt::format("The server {}.", error.what())};
      throw ModelUnavailable(explain(error));
    }
  }

  /// Some servers list their models to anyone, so only a real question tests a key.
  void check() {
    try {
      if (model_.empty()) model_ = only_model();
      if (exchange({"Reply with OK.", 16, check_seconds}).problem == nonsense)
        throw UsageError(fmt::format("{} does not answer as this API does. Check --base-url and --proposer.",
                                     service_.url));
    } catch (const BackendError& error) {
      if (!has_reached_limit(error)) throw UsageError(explain(error));
    }
  }

 protected:
  HttpModel(Service service, std::string model, std::string bearer, std::vector<std::string> headers)
      : service_(std::move(service)),
        model_(std::move(model)),
        bearer_(std::move(bearer)),
        headers_(std::move(headers)) {}

  /// Throws BackendError.
  virtual Answer exchange(const Question& question) = 0;

  /// An event, or the whole reply of a server that does not stream.
  virtual void take(const nlohmann::json& part, Draft& draft) const = 0;

  /// `body` gets the question.
  Answer post(const std::string& path, const Question& question, nlohmann::json body) {
    constexpr double seconds_to_spare =
        1;  // So that a slow reply ends here, and not as the server's failure.
    body.update({{"model", model_},
                 {"stream", true},
                 {"messages", nlohmann::json::array({{{"role", "user"}, {"content", question.prompt}}})}});
    const Stopwatch waiting;
    Draft draft;
    EventReader events;
    const auto read = [&](std::string_view so_far) {
      if (so_far.empty()) std::tie(draft, events) = std::tuple<Draft, EventReader>();
      events.read(so_far, [&](const nlohmann::json& event) { take_part(event, draft); });
    };
    const auto wants_more = [&](std::string_view so_far) {
      read(so_far);
      if (draft.parts == 0) return true;
      if (question.on_progress) question.on_progress(std::max(draft.parts, estimate_tokens(draft.text)));
      if (is_going_in_circles(draft.text)) draft.problem = circling;
      if (waiting.seconds() > question.limit_seconds - seconds_to_spare) draft.problem = endless;
      return draft.problem != circling && draft.problem != endless;
    };
    const std::string reply =
        connect(question.limit_seconds).send("POST", path, dump_json(body), Repeatable::yes, wants_more).body;
    read(reply + '\n');
    if (draft.parts == 0) take_part(parse_json(reply), draft);
    if (draft.problem.empty() && !draft.has_ended) draft.problem = draft.parts > 1 ? broken_off : nonsense;
    return {.text = std::move(draft.text),
            .problem = std::move(draft.problem),
            .tokens = draft.has_ended ? draft.prompt_tokens + draft.reply_tokens : 0};
  }

 private:
  void take_part(const nlohmann::json& part, Draft& draft) {
    ++draft.parts;
    take(part, draft);
    if (std::string name = text_at(part, "/model") + text_at(part, "/message/model"); !name.empty())
      served_name_ = std::move(name);
    if (const std::string error = text_at(part, "/error/message"); !error.empty())
      draft.problem = fmt::format("The server gave up during its reply ({}).", redact(error).substr(0, 240));
  }

  [[nodiscard]] Backend connect(double seconds) const {
    return {service_.url,
            bearer_,
            headers_,
            seconds,
            {.longest_request = seconds, .first_backoff = 1, .unstated_wait = 2, .longest_wait = 60}};
  }

  [[nodiscard]] std::string only_model() const {
    constexpr std::size_t most_named = 8;
    std::vector<std::string> names;
    const nlohmann::json models = parse_json(connect(check_seconds).send("GET", "/models").body);
    for (const nlohmann::json& model : items_at(models, "/data")) names.push_back(text_at(model, "/id"));
    if (names.size() == 1) return names.front();
    names.resize(std::min(names.size(), most_named));
    throw UsageError(fmt::format("Name a model with --model.{}{}",
                                 names.empty() ? "" : " The server has: ", fmt::join(names, ", ")));
  }

  [[nodiscard]] std::string explain(const BackendError& error) const {
    std::string fix =
        error.kind == BackendError::Kind::refused ? "Check --model and --base-url" : "Try again later";
    if (error.status == 0) fix = "Check --base-url, and that the server is up";
    if (error.status >= 401 && error.status <= 403) fix = "Check " + service_.key_variable;
    return fmt::format("The model's server at {} {}. {}.", origin_of(service_.url), error.what(), fix);
  }

  Service service_;
  std::string model_;
  std::string served_name_;  ///< A local server answers with its one model, whichever is asked for.
  std::string bearer_;
  std::vector<std::string> headers_;
};

std::string join_text_blocks(const nlohmann::json& content) {
  std::string text = text_at(content);
  for (const nlohmann::json& block : items_at(content, ""))
    text += text_at(block, "/type") == "text" ? text_at(block, "/text") : "";
  return text;
}

class Anthropic final : public HttpModel {
 public:
  Anthropic(const Service& service, std::string model)
      : HttpModel(service, std::move(model), "",
                  {"x-api-key: " + service.key, "anthropic-version: 2023-06-01"}) {}

 private:
  Answer exchange(const Question& question) override {
    return post("/messages", question,
                {{"max_tokens",
                  std::min(question.most_tokens.value_or(anthropic_reply_tokens), anthropic_reply_tokens)}});
  }

  void take(const nlohmann::json& part, Draft& draft) const override {
    draft.text += join_text_blocks(value_at(part, "/content")) + text_at(part, "/delta/text");
    for (const nlohmann::json* usage : {&value_at(part, "/usage"), &value_at(part, "/message/usage")}) {
      draft.prompt_tokens = std::max(draft.prompt_tokens, whole_at(*usage, "/input_tokens") +
                                                              whole_at(*usage, "/cache_read_input_tokens"));
      draft.reply_tokens = std::max(draft.reply_tokens, whole_at(*usage, "/output_tokens"));
    }
    const std::string stop = text_at(part, "/stop_reason") + text_at(part, "/delta/stop_reason");
    draft.has_ended = draft.has_ended || !stop.empty() || value_at(part, "/content").is_array();
    if (stop == "max_tokens" || stop == "model_context_window_exceeded") draft.problem = cut_short;
    if (stop == "refusal") draft.problem = refused;
  }
};

class OpenAi final : public HttpModel {
 public:
  OpenAi(const Service& service, std::string model) : HttpModel(service, std::move(model), service.key, {}) {}

 private:
  Answer complete(const Question& question, const std::optional<std::int64_t>& limit) {
    constexpr std::string_view newer = "max_completion_tokens";
    try {
      nlohmann::json body{{"stream_options", {{"include_usage", true}}}};
      if (limit) body[std::string(limit_name_)] = *limit;
      return post("/chat/completions", question, std::move(body));
    } catch (const BackendError& error) {
      // Many servers would ignore the newer name, and OpenAI's says when it wants that.
      if (limit_name_ != newer && mentions(error.what(), newer)) {
        limit_name_ = newer;
        return complete(question, limit);
      }
      // What is left of a job's tokens may be more than the model can give. Its own limit is then the
      // tighter.
      if (!limit || !is_about_question(error) || has_reached_limit(error)) throw;
      return complete(question, std::nullopt);
    }
  }

  Answer exchange(const Question& question) override { return complete(question, question.most_tokens); }

  void take(const nlohmann::json& part, Draft& draft) const override {
    draft.prompt_tokens = std::max(draft.prompt_tokens, whole_at(part, "/usage/prompt_tokens"));
    draft.reply_tokens = std::max(draft.reply_tokens, whole_at(part, "/usage/completion_tokens"));
    for (const nlohmann::json* message :
         {&value_at(part, "/choices/0/delta"), &value_at(part, "/choices/0/message")}) {
      draft.text += join_text_blocks(value_at(*message, "/content"));
      if (!text_at(*message, "/refusal").empty()) draft.problem = refused;
    }
    const std::string finish = text_at(part, "/choices/0/finish_reason");
    draft.has_ended = draft.has_ended || !finish.empty() || value_at(part, "/choices/0/message").is_object();
    if (finish == "length") draft.problem = cut_short;
    if (finish == "content_filter") draft.problem = refused;
  }

  std::string_view limit_name_ = "max_tokens";
};

template <typename Kind>
std::unique_ptr<Model> open_checked(const Service& service, const std::string& name) {
  auto model = std::make_unique<Kind>(service, name);
  model->check();
  return model;
}

}  // namespace

std::unique_ptr<Model> open_anthropic(const ModelChoice& choice) {
  Service service = locate(choice, "ANTHROPIC", "https://api.anthropic.com");
  if (!service.url.ends_with("/v1")) service.url += "/v1";
  return open_checked<Anthropic>(service, choice.name.value_or(std::string(default_anthropic_model)));
}

std::unique_ptr<Model> open_openai(const ModelChoice& choice) {
  Service service = locate(choice, "OPENAI", "https://api.openai.com/v1");
  if (lower_case(service.url) == origin_of(service.url)) service.url += "/v1";
  return open_checked<OpenAi>(service, choice.name.value_or(""));
}

}  // namespace kernel_gate::optimize
