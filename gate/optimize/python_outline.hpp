#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "gate/optimize/python_syntax.hpp"
#include "gate/result/vocabulary.hpp"
#include "gate/system/captured_log.hpp"
#include "gate/system/process.hpp"
#include "gate/worker/channel.hpp"

namespace kernel_gate::optimize {

/// With all that it contains, by the indices of its lines.
struct Statement {
  /// A filler is a docstring, `...` or `pass`. What does not parse is `other`.
  enum class Kind { function, type, assignment, import, filler, other };

  Kind kind = Kind::other;
  std::string name;             ///< What it defines or assigns; all of an import; else its first line.
  std::size_t first = 0;        ///< Its first decorator, or else `header`.
  std::size_t header = 0;       ///< The line that starts it.
  std::size_t body = 0;         ///< Past the lines that continue that one.
  std::size_t end = 0;          ///< Past its last line of code.
  bool is_empty = false;        ///< A filler, or a definition with nothing but fillers.
  std::set<std::string> bound;  ///< The names that it defines, assigns or imports.
  std::vector<std::string> parameters;  ///< Of a function, without `*args` and `**kwargs`.

  [[nodiscard]] bool is_definition() const { return kind <= Kind::type; }
};

struct Outline {
  std::vector<std::string> lines;
  std::vector<Statement> statements;  ///< Those at the indentation of the first.

  [[nodiscard]] std::string between(std::size_t from, std::size_t to) const;
  [[nodiscard]] std::string text_of(const Statement& each) const { return between(each.first, each.end); }
  /// The names of its functions and classes.
  [[nodiscard]] std::set<std::string> definitions() const;
};

/// Python's own parser, through python_outline.py. One interpreter answers all questions.
class PythonParser {
 public:
  explicit PythonParser(std::filesystem::path python) : python_(std::move(python)) {}

  /// Also of a fragment, and of code with mistakes. Throws UnusableReply if the interpreter dies of it.
  Outline outline(const std::string& text);
  /// Of a whole file. It is empty if that does not parse.
  SyntaxTree parse(const std::string& text);

 private:
  void start();
  std::string ask(const std::string& question);

  std::filesystem::path python_;
  std::map<std::string, Outline> recent_;  ///< Placing one reply asks about the same texts many times.
  CapturedLog log_;
  Channel channel_;
  std::optional<Process> process_;
};

}  // namespace kernel_gate::optimize

template <>
struct kernel_gate::Names<kernel_gate::optimize::Statement::Kind> {
  static constexpr std::array all{"function", "type", "assignment", "import", "filler", "other"};
};
