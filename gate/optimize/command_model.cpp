#include <fmt/format.h>
#include <sys/wait.h>

#include "gate/optimize/model.hpp"
#include "gate/result/units.hpp"
#include "gate/system/files.hpp"
#include "gate/system/process.hpp"
#include "gate/system/scratch.hpp"
#include "gate/system/secrets.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::optimize {
namespace {

constexpr std::size_t largest_output_bytes = std::size_t{4} << 20U;

/// The shell's statuses for a program that is not executable, and one that is missing.
bool could_not_start(const ExitStatus& status) {
  return !status.signal() &&
         (WEXITSTATUS(status.wait_status) == 126 || WEXITSTATUS(status.wait_status) == 127);
}

class CommandModel final : public Model {
 public:
  explicit CommandModel(std::string command) : command_(std::move(command)) {}

  [[nodiscard]] std::string name() const override { return ""; }
  [[nodiscard]] bool is_program() const override { return true; }

  Answer ask(const Question& question) override {
    const Scratch scratch;
    write_file(scratch.path() / "prompt.md", question.prompt);
    Command command{.arguments = {"sh", "-c", "exec <\"$KERNEL_GATE_PROMPT\"; " + command_},
                    .environment = environment_for_user_code()};
    command.environment.merge(model_keys());
    command.environment["KERNEL_GATE_PROMPT"] = scratch.path() / "prompt.md";
    command.environment["KERNEL_GATE_CANDIDATE"] = std::to_string(question.number);
    const Completed done = run_to_end(command, question.limit_seconds, Capture::output, largest_output_bytes);

    Answer answer{.log = redact(done.log)};
    const std::string last_words = trim(last_lines(answer.log, 1));
    if (done.output.size() > largest_output_bytes) {
      answer.problem = fmt::format("The command printed more than {}.", format_bytes(largest_output_bytes));
    } else if (!done.status) {
      answer.problem = fmt::format("The command did not end within {}.", format_time(question.limit_seconds));
    } else if (could_not_start(*done.status)) {
      throw ModelUnavailable(
          fmt::format("--command could not be started: {}. Check its name and PATH.", last_words));
    } else if (!done.succeeded()) {
      answer.problem = fmt::format("The command {}{}.", done.status->describe(),
                                   last_words.empty() ? "" : " (" + last_words + ")");
    } else {
      answer.text = redact(done.output);
      answer.tokens = estimate_tokens(question.prompt) + estimate_tokens(answer.text);
    }
    return answer;
  }

 private:
  std::string command_;
};

}  // namespace

std::unique_ptr<Model> open_command(std::string command) {
  return std::make_unique<CommandModel>(std::move(command));
}

}  // namespace kernel_gate::optimize
