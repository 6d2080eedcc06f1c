#include "gate/optimize/python_outline.hpp"

#include <algorithm>
#include <optional>
#include <utility>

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

std::optional<std::string> defined_name(const std::string& line) {
  for (const std::string_view keyword : {"def ", "async def ", "class "}) {
    if (line.starts_with(keyword))
      return trim(line.substr(keyword.size(), line.find_first_of("(:[") - keyword.size()));
  }
  return std::nullopt;
}

}  // namespace

std::vector<Definition> outline_python(const std::vector<std::string>& lines) {
  std::vector<Definition> definitions;
  Continuation continuation;
  std::optional<std::size_t> decorated_from;
  bool is_inside = false;
  for (std::size_t index = 0; index < lines.size(); ++index) {
    const std::string& line = lines[index];
    const std::string code = trim(line);
    if (!continuation.is_open() && (code.empty() || code.starts_with('#'))) continue;
    if (!continuation.is_open() && line.starts_with(code)) {
      const auto name = defined_name(line);
      if (name) definitions.push_back({*name, decorated_from.value_or(index), index});
      is_inside = name.has_value();
      decorated_from = line.starts_with('@') ? std::optional(decorated_from.value_or(index)) : std::nullopt;
    }
    if (is_inside) definitions.back().end = index + 1;
    continuation.pass(line);
  }
  return definitions;
}

}  // namespace kernel_gate::optimize
