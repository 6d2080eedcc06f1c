#include "gate/cli/console.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include "gate/publish/github/event.hpp"
#include "gate/system/environment.hpp"
#include "reporters/annotations.hpp"
#include "reporters/plain_text.hpp"

namespace kernel_gate {
namespace {

constexpr std::string_view clear_line = "\r\x1b[K";
constexpr double seconds_between_plain_lines = 10;

bool is_terminal(std::FILE* stream) {
  return isatty(fileno(stream)) == 1 && environment_variable("TERM") != "dumb";
}

std::size_t width_of(std::FILE* stream) {
  winsize size{};
  return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 200;
}

}  // namespace

void print(std::FILE* stream, std::string_view text) {
  print_commands(stream, github::is_under_actions() ? without_commands(text) : std::string(text));
}

void print_commands(std::FILE* stream, std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
}

TerminalStyle style_of(std::FILE* stream) {
  return {.colour = is_terminal(stream) && !environment_variable("NO_COLOR"), .width = width_of(stream)};
}

void print_report(const Report& report, std::FILE* stream) {
  print(stream, render_terminal(report, style_of(stream)));
}

ConsoleProgress::ConsoleProgress() : is_live_(is_terminal(stderr)) {}

ConsoleProgress::~ConsoleProgress() {
  if (is_live_) print(stderr, clear_line);
}

void ConsoleProgress::stage(const std::string& text) {
  if (text != stage_) show(text);
  stage_ = text;
}

void ConsoleProgress::update(const std::string& text) {
  if (is_live_ || since_line_.seconds() >= seconds_between_plain_lines) show(stage_ + ": " + text);
}

void ConsoleProgress::announce(const std::string& text) {
  say("  " + printable_line(text) + "\n");
}

void ConsoleProgress::say(const std::string& text) const {
  print(stderr, std::string(is_live_ ? clear_line : "") + printable(text));
}

void ConsoleProgress::show(const std::string& text) {
  // A line that wraps could not be rewritten.
  print(stderr, is_live_ ? std::string(clear_line) + printable_line(text.substr(0, width_of(stderr) - 1))
                         : printable_line(text) + "\n");
  since_line_ = {};
}

}  // namespace kernel_gate
