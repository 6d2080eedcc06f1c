#include "gate/optimize/python_syntax.hpp"

#include <algorithm>

#include "gate/optimize/code_text.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::optimize {
namespace {

std::size_t start_of_line(std::string_view source, std::size_t offset) {
  return source.substr(0, offset).rfind('\n') + 1;
}

std::size_t start_of_next_line(std::string_view source, std::size_t offset) {
  return std::min(source.find('\n', offset), source.size() - 1) + 1;
}

std::string indented_like(const Syntax& statement, const std::string& lines, std::string_view source) {
  const std::size_t start = start_of_line(source, statement.start);
  return indented(lines, indentation_of(std::string(source.substr(start, statement.start - start))));
}

}  // namespace

std::vector<const Syntax*> Syntax::all(std::string_view its_field) const {
  std::vector<const Syntax*> found;
  for (const Syntax& child : children) {
    if (child.field == its_field) found.push_back(&child);
  }
  return found;
}

const Syntax& Syntax::at(std::string_view its_field, std::size_t index) const {
  static const Syntax nothing;
  const std::vector<const Syntax*> found = all(its_field);
  return index < found.size() ? *found[index] : nothing;
}

std::vector<const Syntax*> Syntax::walk() const {
  std::vector<const Syntax*> nodes{this};
  for (const Syntax& child : children) std::ranges::copy(child.walk(), std::back_inserter(nodes));
  return nodes;
}

std::string Syntax::callee() const {
  return kind == "Call" ? at("func").word : "";
}

std::vector<const Syntax*> Syntax::operands() const {
  std::vector<const Syntax*> found = all("args");
  const Syntax& object = at("func").at("value");
  if (!object.kind.empty() && !object.is_part_of_torch()) found.insert(found.begin(), &object);
  for (const Syntax* keyword : all("keywords")) found.push_back(&keyword->at("value"));
  return found;
}

bool Syntax::is_part_of_torch() const {
  if (kind == "Attribute") return at("value").is_part_of_torch();
  return kind == "Name" && (word == "torch" || word == "F" || word == "nn");
}

std::string Syntax::as_operand() const {
  const bool is_atom =
      kind == "Name" || kind == "Call" || kind == "Attribute" || kind == "Subscript" || kind == "Constant";
  return is_atom ? std::string(text) : "(" + std::string(text) + ")";
}

Splice replacing(const Syntax& node, std::string text) {
  return {node.start, node.end(), std::move(text)};
}

Splice removing(const Syntax& statement, std::string_view source) {
  const Splice lines{start_of_line(source, statement.start), start_of_next_line(source, statement.end())};
  const std::string after = trim(source.substr(statement.end(), lines.end - statement.end()));
  const bool is_alone =
      trim(source.substr(lines.start, statement.start - lines.start)).empty() && !after.starts_with(';');
  return is_alone ? lines : replacing(statement, "pass");
}

Splice inserting_before(const Syntax& statement, const std::string& lines, std::string_view source) {
  const Syntax& decorator = statement.at("decorator_list");
  const std::size_t start = start_of_line(source, (decorator.kind.empty() ? statement : decorator).start);
  return {start, start, indented_like(statement, lines, source)};
}

Splice inserting_after(const Syntax& statement, const std::string& lines, std::string_view source) {
  const std::size_t start = start_of_next_line(source, statement.end());
  return {start, start, indented_like(statement, lines, source)};
}

std::string spliced(std::string_view source, std::vector<Splice> splices) {
  std::ranges::stable_sort(splices, {}, &Splice::start);
  std::string result;
  std::size_t done = 0;
  for (const Splice& splice : splices) {
    if (splice.start < done) continue;
    result.append(source.substr(done, splice.start - done)).append(splice.text);
    done = splice.end;
  }
  return result.append(source.substr(done));
}

}  // namespace kernel_gate::optimize
