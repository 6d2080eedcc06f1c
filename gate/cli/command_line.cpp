#include "gate/cli/command_line.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "gate/config/node.hpp"
#include "gate/result/usage_error.hpp"

namespace kernel_gate {
namespace {

void add_option(CLI::App& parser, const Option& option) {
  if (option.value_name.empty()) {
    parser.add_flag(option.name)->description(option.help)->disable_flag_override();
    return;
  }
  CLI::Option* added = parser.add_option(option.name)->description(option.help)->type_name(option.value_name);
  if (option.repeats) added->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  if (!option.name.starts_with('-')) added->required(!option.is_optional)->type_name("");
  if (!option.name.starts_with('-') && option.repeats) added->expected(1, -1)->allow_extra_args();
}

[[noreturn]] void refuse_unknown(const std::string& word, const std::vector<Subcommand>& commands,
                                 const Subcommand* chosen) {
  std::vector<std::string_view> known;
  if (chosen == nullptr) {
    for (const Subcommand& command : commands) {
      if (!command.help.empty()) known.push_back(command.name);
    }
    throw UsageError(fmt::format("Unknown command '{}'. {}", word, suggest(word, known)));
  }
  if (chosen->takes_command && (word.starts_with("python") || word == "pytest"))
    throw UsageError(
        fmt::format("Put `--` before the command, as in `kernel-gate {} -- {} ...`.", chosen->name, word));
  for (const Option& option : chosen->options) known.push_back(option.name);
  throw UsageError(fmt::format("`{}` does not take '{}'. {}", chosen->name, word,
                               suggest(word.substr(0, word.find('=')), known)));
}

}  // namespace

std::vector<std::string> Arguments::all(const std::string& name) const {
  const auto found = values.find(name);
  return found == values.end() ? std::vector<std::string>{} : found->second;
}

std::optional<std::string> Arguments::one(const std::string& name) const {
  const std::vector<std::string> given = all(name);
  return given.empty() ? std::nullopt : std::optional(given.back());
}

ExitCode dispatch(const std::vector<Subcommand>& commands, const std::vector<std::string>& words) {
  CLI::App app("Stops slow kernels from being merged.", "kernel-gate");
  app.set_version_flag("--version", "kernel-gate " KERNEL_GATE_VERSION);
  app.footer("Exit status: 0 passed, 1 the gate failed, 2 wrong usage or set-up, 3 the tool failed.");
  app.allow_extras()->require_subcommand(0, 1);
  for (const Subcommand& command : commands) {
    CLI::App* parser = app.add_subcommand(command.name, command.help);
    if (command.help.empty()) parser->group("");
    for (const Option& option : command.options) add_option(*parser, option);
    if (command.takes_command)
      parser->footer(
          "To use a benchmark that you have, end with `-- python SCRIPT ARGUMENTS` or `-- pytest "
          "ARGUMENTS`.");
  }
  Arguments arguments;
  const auto dashes = std::ranges::find(words, "--");
  const bool has_command =
      dashes != words.end() && std::ranges::any_of(commands, [&](const Subcommand& command) {
        return command.takes_command && command.name == words.at(1);
      });
  if (has_command) arguments.command.emplace(dashes + 1, words.end());
  try {
    // CLI11 takes them from the back, and without the program's name.
    app.parse(std::vector(std::make_reverse_iterator(has_command ? dashes : words.end()), words.rend() - 1));
  } catch (const CLI::Success& done) {
    app.exit(done);
    return ExitCode::passed;
  } catch (const CLI::ParseError& error) {
    throw UsageError(fmt::format("{}. Add --help to see the options.", error.what()));
  }

  const auto chosen = std::ranges::find_if(
      commands, [&](const Subcommand& command) { return app.got_subcommand(command.name); });
  std::vector<std::string> extras = app.remaining(true);
  std::erase(extras, "--");
  if (!extras.empty())
    refuse_unknown(extras.front(), commands, chosen == commands.end() ? nullptr : &*chosen);
  if (chosen == commands.end()) {
    fmt::print(stderr, "{}", app.help());
    return ExitCode::usage_error;
  }
  for (const Option& option : chosen->options) {
    const CLI::Option* parsed = app.get_subcommand(chosen->name)->get_option(option.name);
    if (parsed->count() > 0) arguments.values[option.name] = parsed->results();
  }
  return chosen->action(arguments);
}

}  // namespace kernel_gate
