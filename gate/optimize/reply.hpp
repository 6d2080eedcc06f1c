#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace kernel_gate::optimize {

/// Why a reply gives no candidate, as a sentence that a model can act on.
struct UnusableReply : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct ReplyParts {
  std::string idea;               ///< One line; empty if there is no prose.
  std::vector<std::string> code;  ///< Never empty.
};

enum class Fences { required, optional };

/// Takes Markdown apart. Throws UnusableReply if it has no code, or ends within it.
ReplyParts read_reply(const std::string& text, Fences fences);

bool is_quote(const std::string& piece, const std::string& parent);

/// The longest piece that is no quote of `parent`.
std::string choose_code(const std::vector<std::string>& code, const std::string& parent);

/// A Markdown block that no content can close.
std::string fenced(std::string_view text, std::string_view language = "");

}  // namespace kernel_gate::optimize
