#include "gate/profile/tokens.hpp"

#include <algorithm>

#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

bool is_part_of_word(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || (letter & '\x80') != 0;
}

class Scanner {
 public:
  Scanner(std::string_view text, Syntax syntax) : rest_(text), syntax_(syntax) {
    if (rest_.starts_with(byte_order_mark)) rest_.remove_prefix(byte_order_mark.size());
  }

  std::vector<LogicalLine> scan() {
    while (!rest_.empty()) {
      if (skip_comment() || skip_space()) continue;
      if (!is_open_) lines_.push_back({.first_line = line_, .indent = column_});
      is_open_ = true;
      lines_.back().tokens.push_back(take_token());
      lines_.back().last_line = line_;
    }
    return std::move(lines_);
  }

 private:
  std::string_view take(std::size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    line_ += static_cast<int>(std::ranges::count(taken, '\n'));
    column_ = taken.ends_with('\n') ? 0 : column_ + taken.size();
    return taken;
  }

  bool skip_comment() {
    if (syntax_ == Syntax::native && rest_.starts_with("/*")) {
      take(rest_.find("*/"));
      take(2);
      return true;
    }
    return rest_.starts_with(syntax_ == Syntax::native ? "//" : "#") && !take(rest_.find('\n')).empty();
  }

  bool skip_space() {
    if (rest_.starts_with("\\\n") || rest_.starts_with("\\\r\n")) return !take(rest_.find('\n') + 1).empty();
    if (rest_.front() == '\n' && depth_ == 0) is_open_ = false;
    return static_cast<unsigned char>(rest_.front()) <= ' ' && !take(1).empty();
  }

  Token take_token() {
    const char first = rest_.front();
    if (is_part_of_word(first)) {
      const auto length =
          static_cast<std::size_t>(std::ranges::find_if_not(rest_, is_part_of_word) - rest_.begin());
      return {Token::Kind::word, std::string(take(length)), depth_};
    }
    if (syntax_ == Syntax::data) return {Token::Kind::sign, std::string(take(1))};
    if (first == '"' || first == '\'') return take_string();
    const bool compares = rest_.size() > 1 && rest_[1] == '=' && mentions("=!<>", {&first, 1});
    const bool braces_count = syntax_ == Syntax::python;
    if (mentions(braces_count ? ")]}" : ")]", {&first, 1})) depth_ = std::max(0, depth_ - 1);
    Token sign{Token::Kind::sign, std::string(take(compares ? 2 : 1)), depth_};
    if (mentions(braces_count ? "([{" : "([", {&first, 1})) ++depth_;
    return sign;
  }

  /// One with a single quote at each end stops at the end of its line.
  Token take_string() {
    const bool is_long = syntax_ == Syntax::python && rest_.starts_with(std::string(3, rest_.front()));
    const std::string_view quote = take(is_long ? 3 : 1);
    std::size_t end = 0;
    while (end < rest_.size() && !rest_.substr(end).starts_with(quote) && (is_long || rest_[end] != '\n'))
      end += rest_[end] == '\\' ? 2 : 1;
    Token string{Token::Kind::string, std::string(take(end)), depth_};
    if (rest_.starts_with(quote)) take(quote.size());
    return string;
  }

  std::string_view rest_;
  Syntax syntax_;
  int line_ = 1;
  std::size_t column_ = 0;
  int depth_ = 0;
  bool is_open_ = false;
  std::vector<LogicalLine> lines_;
};

}  // namespace

std::vector<LogicalLine> split_into_tokens(std::string_view text, Syntax syntax) {
  return Scanner(text, syntax).scan();
}

}  // namespace kernel_gate
