#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

namespace kernel_gate::optimize {

struct Question {
  std::string prompt;
  std::optional<std::int64_t> most_tokens;  ///< Of the reply.
  double limit_seconds = 600;
  int number = 0;  ///< Of the candidate that it is for; 0 for a reference.
  std::function<void(std::int64_t tokens)> on_progress;  ///< Hears about how long the reply has become.
};

struct Answer {
  std::string text;
  std::string problem;  ///< A sentence, if it was cut short, refused or malformed.
  std::string log;
  std::int64_t tokens = 0;  ///< Of both ways; estimated where they are not told. 0 if no model answered.
};

/// The service is down, or will serve no further question. The message has the cause and the fix.
struct ModelUnavailable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Whatever answers a prompt. Its text never holds a key.
class Model {
 public:
  virtual ~Model() = default;

  [[nodiscard]] virtual std::string name() const = 0;
  /// Whether its reply may be bare code.
  [[nodiscard]] virtual bool is_program() const { return false; }
  /// Throws ModelUnavailable.
  virtual Answer ask(const Question& question) = 0;
};

struct ModelChoice {
  std::optional<std::string> name;
  std::optional<std::string> base_url;
};

// Both ask one tiny question, and throw UsageError for a wrong key, URL or name.
std::unique_ptr<Model> open_anthropic(const ModelChoice& choice);
std::unique_ptr<Model> open_openai(const ModelChoice& choice);

/// A shell command, which gets the prompt on its standard input.
std::unique_ptr<Model> open_command(std::string command);

/// On the high side for code.
inline std::int64_t estimate_tokens(std::string_view text) {
  return static_cast<std::int64_t>(text.size() / 3);
}

}  // namespace kernel_gate::optimize
