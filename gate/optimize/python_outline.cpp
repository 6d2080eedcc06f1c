#include "gate/optimize/python_outline.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "gate/optimize/code_text.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::optimize {
namespace {

/// Follows strings and brackets from line to line.
class Continuation {
 public:
  [[nodiscard]] bool is_open() const { return depth_ > 0 || !quote_.empty(); }

  void pass(std::string_view line) {
    while (!line.empty() && (!quote_.empty() || line.front() != '#'))
      line.remove_prefix(std::min(line.size(), quote_.empty() ? step_in_code(line) : step_in_string(line)));
    if (quote_.size() == 1) quote_.clear();
  }

 private:
  std::size_t step_in_string(std::string_view rest) {
    if (rest.front() == '\\') return 2;
    return rest.starts_with(quote_) ? std::exchange(quote_, "").size() : 1;
  }

  std::size_t step_in_code(std::string_view rest) {
    const char letter = rest.front();
    if (mentions("([{", {&letter, 1})) ++depth_;
    if (mentions(")]}", {&letter, 1})) --depth_;
    if (letter != '"' && letter != '\'') return 1;
    quote_.assign(rest.starts_with(std::string(3, letter)) ? 3 : 1, letter);
    return quote_.size();
  }

  int depth_ = 0;
  std::string quote_;
};

using Kind = Statement::Kind;

std::pair<Kind, std::string> classify(const std::string& code) {
  for (const std::string_view keyword : {"def ", "async def ", "class "}) {
    if (!code.starts_with(keyword)) continue;
    const std::string rest = trim(code.substr(keyword.size()));
    return {keyword == "class " ? Kind::type : Kind::function, rest.substr(0, end_of_name(rest, 0))};
  }
  const std::string text = trim(code.substr(0, code.find('#')));
  if (code.starts_with("import ") || code.starts_with("from ")) return {Kind::import, text};
  const std::string name = code.substr(0, end_of_name(code, 0));
  const std::string rest = trim(text.substr(name.size()));
  const bool assigns =
      (rest.starts_with('=') && !rest.starts_with("==")) || (rest.starts_with(':') && mentions(rest, "="));
  return assigns ? std::pair(Kind::assignment, name) : std::pair(Kind::other, text);
}

bool is_further_clause(const std::string& code) {
  const std::string word = code.substr(0, end_of_name(code, 0));
  return word == "else" || word == "elif" || word == "except" || word == "finally";
}

}  // namespace

std::vector<Statement> outline_python(const std::vector<std::string>& lines) {
  std::vector<Statement> statements;
  Continuation continuation;
  std::optional<std::size_t> depth;
  bool is_decorated = false;
  for (std::size_t index = 0; index < lines.size(); ++index) {
    const std::string code = trim(lines[index]);
    const bool continues = continuation.is_open();
    continuation.pass(lines[index]);
    if (!continues && (code.empty() || code.starts_with('#'))) continue;
    const std::size_t indent = indentation_of(lines[index]).size();
    if (!depth || (!continues && indent <= *depth && !is_further_clause(code))) {
      depth = depth.value_or(indent);
      if (!is_decorated) statements.push_back({.first = index});
      auto [kind, name] = classify(code);
      statements.back() = {kind, std::move(name), statements.back().first, index, index + 1};
      is_decorated = code.starts_with('@');
    }
    if (continues && statements.back().body == index) ++statements.back().body;
    statements.back().end = index + 1;
  }
  return statements;
}

bool defines(const std::string& python, std::string_view name) {
  return std::ranges::any_of(outline_python(lines_of(python)), [&](const Statement& each) {
    return each.is_definition() && each.name == name;
  });
}

}  // namespace kernel_gate::optimize
