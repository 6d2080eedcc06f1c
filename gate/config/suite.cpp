#include "gate/config/suite.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

constexpr const char* forms =
    "Write `python SCRIPT.py ARGUMENTS`, `python -m MODULE ARGUMENTS` or `pytest ARGUMENTS`.";

bool is_identifier(std::string_view word) {
  return !word.empty() && std::ranges::all_of(word, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter >= 0x80;
  });
}

constexpr std::string_view spaces = " \t\r\n";

/// Moves `index` past it.
std::string take_word(const std::string& text, std::size_t& index, const Node& command) {
  std::string word;
  char quote = 0;
  for (; index < text.size() && (quote != 0 || !mentions(spaces, {&text[index], 1})); ++index) {
    const char letter = text[index];
    const char next = text[index + 1];
    if (quote == 0 && mentions("|&;<>`$", {&letter, 1})) {
      command.refuse(fmt::format(
          "no shell runs this command, so it cannot have '{}'. Quote it, or list each command by itself.",
          letter));
    }
    const bool escapes =
        letter == '\\' && next != 0 && (quote == 0 || (quote == '"' && (next == '"' || next == '\\')));
    if (letter == quote) {
      quote = 0;
    } else if (quote == 0 && (letter == '"' || letter == '\'')) {
      quote = letter;
    } else {
      word += escapes ? text[++index] : letter;
    }
  }
  if (quote != 0) command.refuse(fmt::format("the command lacks a closing {}. Add it.", quote));
  return word;
}

}  // namespace

std::string Suite::variant() const {
  std::vector<std::string> words;
  for (const auto& [name, value] : environment) words.push_back(fmt::format("{}={}", name, value));
  words.insert(words.end(), arguments.begin(), arguments.end());
  return fmt::format("{}", fmt::join(words, " "));
}

std::vector<std::string> split_command(const Node& command) {
  const std::string text = replace_all(command.scalar("python benchmarks/bench.py"), "\\\n", " ");
  std::vector<std::string> words;
  for (std::size_t index = 0; (index = text.find_first_not_of(spaces, index)) != std::string::npos;)
    words.push_back(take_word(text, index, command));
  return words;
}

TypedCommand read_command(std::vector<std::string> words, const Node& blamed) {
  TypedCommand typed;
  const auto take = [&] {
    if (words.empty()) blamed.refuse(fmt::format("the command is not complete. {}", forms));
    std::string word = std::move(words.front());
    words.erase(words.begin());
    return word;
  };
  std::string word = take();
  for (; mentions(word, "=") && is_identifier(word.substr(0, word.find('='))); word = take())
    typed.suite.environment[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);

  const std::filesystem::path program = word;
  const std::string name = program.filename();
  const bool is_python = name.starts_with("python") && !name.ends_with(".py");
  const bool is_pytest = name == "pytest" || name == "py.test";
  if ((is_python || is_pytest) && program.has_parent_path())
    typed.python = is_python ? program : program.parent_path() / "python";
  if (is_python) {
    word = take();
    while (word == "-u" || word == "-B") word = take();
  }
  if (is_python && word == "-m") typed.suite.module = word = take();
  if (is_pytest || typed.suite.module == "pytest") {
    typed.suite = {.is_pytest = true, .environment = typed.suite.environment};
    word = "pytest";
  } else if (typed.suite.module.empty() && !word.ends_with(".py")) {
    blamed.refuse(fmt::format(
        "the gate cannot run '{}' as a benchmark. {} Name the interpreter with --python.", word, forms));
  }
  typed.target = word;
  typed.suite.arguments = std::move(words);
  return typed;
}

std::string read_timer(const Node& node) {
  const std::string typed = node.scalar("benchmarks.utils.time_kernel");
  std::string name = replace_all(replace_all(typed, "()", ""), ".py:", ":");
  std::ranges::replace_if(
      name, [](char letter) { return letter == ':' || letter == '/'; }, '.');
  const std::vector<std::string> parts = split(name, '.');
  if (parts.empty() || !is_identifier(parts.back()) || parts.back() == "py") {
    node.refuse(
        fmt::format("'{}' does not name a function. Write it as in 'benchmarks.utils.time_kernel'.", typed));
  }
  return fmt::format("{}", fmt::join(parts, "."));
}

}  // namespace kernel_gate
