#include "gate/optimize/python_outline.hpp"

#include "gate/optimize/reply.hpp"
#include "gate/system/json.hpp"
#include "gate/system/stopwatch.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::optimize {
namespace {

constexpr double longest_parse_seconds = 60;
constexpr std::size_t most_remembered = 128;

constexpr const char* outline_script =
#include "python_outline.py.inc"
    ;

Statement read_statement(const nlohmann::json& json) {
  const nlohmann::json& lines = json.at("lines");
  Statement statement{.kind = from_name<Statement::Kind>(json.at("kind").get<std::string>()).value(),
                      .name = json.at("name"),
                      .first = lines.at(0),
                      .header = lines.at(1),
                      .body = lines.at(2),
                      .end = lines.at(3),
                      .is_empty = json.at("is_empty"),
                      .bound = json.value("imported", std::set<std::string>{}),
                      .parameters = json.value("parameters", std::vector<std::string>{})};
  if (statement.kind <= Statement::Kind::assignment) statement.bound = {statement.name};
  return statement;
}

Syntax read_syntax(const nlohmann::json& json, std::string_view source) {
  const std::size_t start = json.at("span").at(0);
  Syntax syntax{.kind = json.at("kind"),
                .field = json.at("field"),
                .word = json.at("word"),
                .text = source.substr(start, json.at("span").at(1).get<std::size_t>() - start),
                .start = start,
                .is_stored = json.at("is_stored")};
  for (const nlohmann::json& child : json.at("children"))
    syntax.children.push_back(read_syntax(child, source));
  return syntax;
}

}  // namespace

std::string Outline::between(std::size_t from, std::size_t to) const {
  return join_lines(std::span(lines).subspan(from, to - from));
}

std::set<std::string> Outline::definitions() const {
  std::set<std::string> names;
  for (const Statement& each : statements) {
    if (each.is_definition()) names.insert(each.name);
  }
  return names;
}

Outline PythonParser::outline(const std::string& text) {
  if (const auto known = recent_.find(text); known != recent_.end()) return known->second;
  if (recent_.size() == most_remembered) recent_.clear();
  Outline outline{lines_of(text)};
  const auto answer = nlohmann::json::parse(ask(dump_json(outline.lines)));
  for (const nlohmann::json& each : answer.at("values")) outline.statements.push_back(read_statement(each));
  return recent_[text] = std::move(outline);
}

SyntaxTree PythonParser::parse(const std::string& text) {
  SyntaxTree tree{std::make_unique<const std::string>(text)};
  tree.root = read_syntax(nlohmann::json::parse(ask(dump_json(text))).at("values"), *tree.source);
  return tree;
}

void PythonParser::start() {
  auto [ours, theirs] = socket_pair();
  // Isolated, and without the site module, so that nothing of the working folder is imported.
  process_.emplace(Command{.arguments = {python_, "-I", "-S", "-Wignore", "-c", outline_script},
                           .environment = environment_for_user_code()},
                   std::vector{log_.descriptor(), log_.descriptor(), theirs.get()});
  channel_ = Channel(std::move(ours));
}

std::string PythonParser::ask(const std::string& question) {
  if (!process_) start();
  channel_.send(question);
  for (const Stopwatch waiting; !channel_.closed() && waiting.seconds() < longest_parse_seconds;) {
    if (auto answer = channel_.receive_briefly()) return std::move(*answer);
  }
  process_.reset();
  throw UnusableReply(trim("Python's parser could not read the code. " + last_lines(log_.tail(), 1)));
}

}  // namespace kernel_gate::optimize
