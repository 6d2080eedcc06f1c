#pragma once

#include <memory>
#include <string>
#include <vector>

namespace kernel_gate::optimize {

/// A node of Python's `ast`, with the names that its documentation has.
struct Syntax {
  std::string kind;   ///< "Call"
  std::string field;  ///< Of its parent: "args"
  std::string word;   ///< Its own name, or its operator: "MatMult"
  std::string_view text;
  std::size_t start = 0;  ///< In bytes.
  bool is_stored = false;
  std::vector<Syntax> children;

  [[nodiscard]] std::size_t end() const { return start + text.size(); }
  [[nodiscard]] std::vector<const Syntax*> all(std::string_view its_field) const;
  /// A node of no kind if there is none.
  [[nodiscard]] const Syntax& at(std::string_view its_field, std::size_t index = 0) const;
  /// This and all below it, parents first.
  [[nodiscard]] std::vector<const Syntax*> walk() const;

  /// Of a call, the last part of its function's name; else nothing.
  [[nodiscard]] std::string callee() const;
  /// Of a call, with a method's object first. So `x.softmax(1)` and `F.softmax(x, 1)` give the same.
  [[nodiscard]] std::vector<const Syntax*> operands() const;
  /// As `torch`, `torch.nn.functional` and `F` are.
  [[nodiscard]] bool is_part_of_torch() const;
  /// In parentheses, unless it needs none before an operator or a dot.
  [[nodiscard]] std::string as_operand() const;
};

struct SyntaxTree {
  std::unique_ptr<const std::string> source;
  Syntax root;
};

/// Puts `text` in the place of the bytes from `start` up to `end`.
struct Splice {
  std::size_t start = 0;
  std::size_t end = 0;
  std::string text;
};

Splice replacing(const Syntax& node, std::string text);
/// With its lines, if it has them to itself.
Splice removing(const Syntax& statement, std::string_view source);
/// On lines of their own, indented as the statement is. Decorators stay with what they decorate.
Splice inserting_before(const Syntax& statement, const std::string& lines, std::string_view source);
Splice inserting_after(const Syntax& statement, const std::string& lines, std::string_view source);

/// One that starts within an earlier one is left out.
std::string spliced(std::string_view source, std::vector<Splice> splices);

}  // namespace kernel_gate::optimize
