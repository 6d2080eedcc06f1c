#include "gate/profile/statements.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "gate/profile/tokens.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

using Tokens = std::span<const Token>;

bool is_name(const Token& token) {
  static const std::vector<std::string> reserved = split(
      "False None True and as assert async auto await bool break class const constexpr continue def del "
      "double elif "
      "else false float for from if import in int is lambda long not or return self static struct true "
      "unsigned "
      "void while with __device__ __global__ __launch_bounds__",
      ' ');
  return token.kind == Token::Kind::word &&
         std::isdigit(static_cast<unsigned char>(token.text.front())) == 0 &&
         std::ranges::count(reserved, token.text) == 0;
}

/// A comma before a closing bracket is layout, unless it alone makes a tuple, as in `(x,)` and `a[i,]`.
bool is_idle_comma(Tokens tokens, std::size_t index) {
  const int depth = tokens[index].depth;
  if (!tokens[index].is(",") || index + 1 == tokens.size() || tokens[index + 1].depth >= depth) return false;
  std::size_t opening = index - 1;
  for (; tokens[opening].depth >= depth; --opening) {
    if (tokens[opening].is(",") && tokens[opening].depth == depth) return true;
  }
  const bool follows_value = opening > 0 && (is_name(tokens[opening - 1]) || tokens[opening - 1].is(")") ||
                                             tokens[opening - 1].is("]"));
  return !tokens[opening].is(follows_value ? "[" : "(");
}

std::string code_of(Tokens tokens) {
  std::string code;
  for (std::size_t index = 0; index < tokens.size(); ++index) {
    const Token& token = tokens[index];
    if (!is_idle_comma(tokens, index))
      code += token.kind == Token::Kind::string ? '"' + token.text + "\" " : token.text + ' ';
  }
  std::ranges::replace_if(
      code, [](char letter) { return letter == '\n' || letter == '\r' || letter == '\0'; }, ' ');
  return code;
}

void add_words(const std::string& text, std::set<std::string>& words) {
  for (const LogicalLine& line : split_into_tokens(text, Syntax::data)) {
    for (const Token& token : line.tokens) {
      if (is_name(token)) words.insert(token.text);
    }
  }
}

/// How many of the first tokens hold what it assigns to.
std::size_t count_targets(Tokens tokens) {
  const Token& first = tokens.front();
  if (first.is("import") || first.is("from") || first.is("#")) return tokens.size();
  std::size_t count = 0;
  for (std::size_t index = 0; index < tokens.size(); ++index) {
    if (first.is("for") && (tokens[index].is("in") || tokens[index].is("="))) return index;
    if (tokens[index].depth > 0) continue;
    if (tokens[index].is(":") && index > 0 && is_name(tokens[index - 1]) && !tokens.back().is(":") &&
        (is_name(first) || first.is("self")))
      return index;  // A type follows.
    if (tokens[index].is("=")) count = index;
  }
  // A call whose result is dropped changes something, most often what it is called on.
  return count == 0 && is_name(first) ? 1 : count;
}

/// A token with its neighbours.
struct InContext {
  Tokens tokens;
  std::size_t index = 0;

  [[nodiscard]] bool follows(std::string_view text) const { return index > 0 && tokens[index - 1].is(text); }
  [[nodiscard]] bool precedes(std::string_view text) const {
    return index + 1 < tokens.size() && tokens[index + 1].is(text);
  }
};

void note_name(Statement& statement, const InContext& name, bool is_target, bool has_parameters) {
  const Token& token = name.tokens[name.index];
  if (name.follows(".")) {
    (is_target && !name.precedes(".") ? statement.fields_set : statement.fields_read).insert(token.text);
  } else if (token.depth > 0 && name.precedes("=") && !has_parameters && !is_target) {
    statement.fields_set.insert(token.text);
  } else {
    const bool is_whole =
        name.precedes("=") || name.precedes(",") || name.precedes(":") || name.precedes("in");
    if (is_target || has_parameters || name.follows("as")) statement.variables_set.insert(token.text);
    if (!is_target || !is_whole) statement.variables_read.insert(token.text);
  }
}

void note_names(Statement& statement, Tokens tokens, bool has_parameters) {
  const std::size_t targets = count_targets(tokens);
  bool is_in_subscript = false;
  for (InContext each{tokens}; each.index < tokens.size(); ++each.index) {
    const Token& token = tokens[each.index];
    if (token.depth == 0) is_in_subscript = token.is("[");
    if (token.kind == Token::Kind::string)
      add_words(token.text,
                each.precedes(":") || each.index < targets ? statement.fields_set : statement.fields_read);
    if (is_name(token)) note_name(statement, each, each.index < targets && !is_in_subscript, has_parameters);
  }
}

/// The name, and whether it is a function's.
std::pair<std::string, bool> definition_in(Tokens tokens, Syntax syntax, bool is_in_function) {
  const bool may_be_native = syntax == Syntax::native && !is_in_function && !tokens.back().is(";");
  for (std::size_t index = 0; index + 1 < tokens.size(); ++index) {
    const Token& token = tokens[index];
    if (syntax == Syntax::python && (token.is("def") || token.is("class")))
      return {tokens[index + 1].text, token.is("def")};
    if (may_be_native && token.depth == 0 && is_name(token) && tokens[index + 1].is("("))
      return {token.text, true};
  }
  return {};
}

void join_decorators(std::vector<LogicalLine>& lines) {
  for (std::size_t index = lines.size(); index-- > 1;) {
    LogicalLine& above = lines[index - 1];
    if (!above.tokens.front().is("@")) continue;
    std::ranges::move(std::exchange(lines[index].tokens, {}), std::back_inserter(above.tokens));
    above.last_line = lines[index].last_line;
  }
}

}  // namespace

std::vector<Statement> read_statements(std::string_view text, Syntax syntax) {
  std::vector<LogicalLine> lines = split_into_tokens(text, syntax);
  if (syntax == Syntax::python) join_decorators(lines);
  std::vector<Statement> statements;
  std::vector<std::pair<std::size_t, std::size_t>> open;  // Each block's indent and header.
  for (const auto& [first_line, last_line, indent, tokens] : lines) {
    // What is left is empty, a docstring, or a brace on a line of its own.
    const auto says_nothing = [](const Token& token) {
      return token.kind == Token::Kind::string || token.is("r") || token.is("{");
    };
    if (std::ranges::all_of(tokens, says_nothing)) continue;
    const bool is_branch = tokens.front().is("else") || tokens.front().is("elif");
    while (!open.empty() && open.back().first >= indent + (is_branch ? 1 : 0)) open.pop_back();
    Statement statement{first_line, last_line, code_of(tokens)};
    if (!open.empty()) {
      statement.parent = open.back().second;
      statement.function = statements[open.back().second].function;
    }
    const auto [name, is_function] = definition_in(tokens, syntax, statement.function.has_value());
    statement.defines = name;
    if (is_function) statement.function = statements.size();
    statement.is_jump = std::ranges::any_of(tokens, [](const Token& token) {
      return token.is("return") || token.is("continue") || token.is("break");
    });
    if (syntax == Syntax::data) {
      add_words(statement.code, statement.fields_set);
    } else {
      note_names(statement, tokens, is_function);
      statement.variables_read.erase(name);
    }
    open.emplace_back(indent, statements.size());
    statements.push_back(std::move(statement));
  }
  return statements;
}

}  // namespace kernel_gate
