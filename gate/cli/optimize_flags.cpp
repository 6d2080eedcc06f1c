#include "gate/cli/optimize_flags.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "gate/cli/audit_flags.hpp"
#include "gate/cli/flags.hpp"
#include "gate/config/scalars.hpp"
#include "gate/optimize/foundry.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

using optimize::Order;

constexpr int rounds_towards_target = 3;
constexpr int rounds_of_search = 4;
constexpr double described_target = 1.2;

/// "1.2", "1.2x" or "20%".
double read_target(const std::string& typed) {
  const std::string text = replace_all(lower_case(trim(typed)), "×", "x");
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const std::string unit = trim(end);
  const double factor = unit == "%" ? 1 + number / 100 : number;
  if (error != std::errc() || (!unit.empty() && unit != "x" && unit != "%") || !std::isnormal(factor) ||
      factor <= 1 || factor > 1e6)
    throw UsageError(
        fmt::format("--target: '{}' is no speed-up above 1. Write it as in 1.2 or 1.2x.", typed));
  return factor;
}

/// "200000", "200,000", "200k" or "1.5M".
std::int64_t read_tokens(const std::string& typed) {
  const std::string text = replace_all(replace_all(lower_case(trim(typed)), ",", ""), "_", "");
  const std::map<std::string, double> units{{"", 1}, {"k", 1e3}, {"m", 1e6}};
  double number = 0;
  const auto unit = units.find(trim(std::from_chars(text.data(), text.data() + text.size(), number).ptr));
  if (unit == units.end() || !std::isnormal(number) || number * unit->second < 1 ||
      number * unit->second > 1e12)
    throw UsageError(
        fmt::format("--max-tokens: '{}' is no number of tokens. Write it as in 200000 or 200k.", typed));
  return std::llround(number * unit->second);
}

fs::path existing(const std::string& what, const std::string& typed) {
  std::error_code error;
  fs::path path = fs::canonical(typed, error);
  if (error) throw UsageError(fmt::format("{}: there is no {}. Check the path.", what, typed));
  return path;
}

ProposerKind choose_proposer(const Arguments& arguments) {
  if (const auto named = arguments.one("--proposer"))
    return read_word<ProposerKind>(as_node("--proposer", {*named}));
  if (arguments.one("--try")) return ProposerKind::files;
  if (arguments.one("--command")) return ProposerKind::command;
  // Anthropic's key goes to no other server unless that is asked for.
  if (arguments.one("--base-url")) return ProposerKind::openai;
  return environment_variable("ANTHROPIC_API_KEY") ? ProposerKind::anthropic : ProposerKind::search;
}

void read_proposer(const Arguments& arguments, Order& order) {
  order.proposer = choose_proposer(arguments);
  const bool is_http = order.proposer <= ProposerKind::openai;
  const bool has_prompt = order.proposer <= ProposerKind::command;
  const std::map<std::string, bool> takes{{"--model", is_http},
                                          {"--base-url", is_http},
                                          {"--describe", has_prompt},
                                          {"--instructions", has_prompt},
                                          {"--language", has_prompt},
                                          {"--command", order.proposer == ProposerKind::command},
                                          {"--try", order.proposer == ProposerKind::files}};
  for (const auto& [flag, is_taken] : takes) {
    if (is_taken || !arguments.one(flag)) continue;
    throw UsageError(fmt::format(
        "{} means nothing to the proposer `{}`. {}", flag, name_of(order.proposer),
        order.proposer != ProposerKind::search
            ? "Leave it out."
            : "For a model, set ANTHROPIC_API_KEY, or pass --proposer openai, --base-url or --command."));
  }
  order.model = {arguments.one("--model"), arguments.one("--base-url")};
  order.command = trim(arguments.one("--command").value_or(""));
  order.rewrites = arguments.all("--try");
  order.instructions = arguments.one("--instructions").value_or("");
  if (order.proposer == ProposerKind::command && order.command.empty())
    throw UsageError("Pass --command, with one that reads a prompt and prints a rewrite.");
  if (order.proposer == ProposerKind::files && order.rewrites.empty())
    throw UsageError("Pass each rewrite with --try FILE.");

  if (const auto language = arguments.one("--language"))
    order.language = read_word<Language>(as_node("--language", {*language}));
}

void read_subject(const Arguments& arguments, Order& order) {
  constexpr std::size_t longest_name = 64;
  const auto workload = arguments.one("WORKLOAD");
  order.description = trim(arguments.one("--describe").value_or(""));
  if (workload.has_value() != order.description.empty())
    throw UsageError(
        "Name either a workload, as in `kernel-gate optimize bench.py`, or a kernel to write, with "
        "--describe.");
  if (const auto file = arguments.one("--file")) order.file = existing("--file", *file);
  if (workload) {
    order.workload = existing("WORKLOAD", *workload);
    return;
  }
  order.name = replace_all(trim(arguments.one("--name").value_or("kernel")), "-", "_");
  const auto is_plain = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  if (order.name.empty() || order.name.size() > longest_name || !std::ranges::all_of(order.name, is_plain))
    throw UsageError("--name: use letters, digits and underscores, as in --name rms_norm.");
}

void choose_usual_limits(Order& order) {
  if (!order.description.empty() && !order.target) order.target = described_target;
  if (order.target) order.rounds = rounds_towards_target;
  if (order.proposer == ProposerKind::search) order.rounds = rounds_of_search;
  if (fs::is_directory(order.workload)) {
    const optimize::TaskConfig task = optimize::read_task_config(order.workload);
    order.rounds = task.rounds.value_or(order.rounds);
    order.candidates_a_round = task.candidates_a_round.value_or(order.candidates_a_round);
    if (!task.language.empty())
      order.instructions += fmt::format("\nThe task's language is {}.", task.language);
  }
  if (order.proposer == ProposerKind::files) {
    const auto files = static_cast<int>(order.rewrites.size());
    order.candidates_a_round = std::min(files, most_candidates_a_round);
    order.rounds = most_rounds;
  }
}

void read_limits(const Arguments& arguments, Order& order) {
  if (const auto target = arguments.one("--target")) order.target = read_target(*target);
  choose_usual_limits(order);
  if (const auto rounds = arguments.one("--rounds"))
    order.rounds = static_cast<int>(read_count(as_node("--rounds", {*rounds}), most_rounds));
  if (const auto count = arguments.one("--candidates"))
    order.candidates_a_round =
        static_cast<int>(read_count(as_node("--candidates", {*count}), most_candidates_a_round));
  if (const auto time = arguments.one("--max-time"))
    order.most_seconds = read_duration(as_node("--max-time", {*time}));
  if (const auto tokens = arguments.one("--max-tokens")) order.most_tokens = read_tokens(*tokens);
}

}  // namespace

std::vector<Option> proposer_options() {
  return {{"--proposer", "NAME",
           "anthropic, openai, command, search or files (default: by the flags; anthropic with its key; else "
           "search)"},
          {"--model", "NAME", "Default: claude-opus-5-5, or a server's only model"},
          {"--base-url", "URL", "Of an OpenAI-compatible server, or with --proposer anthropic, of that API"},
          {"--command", "TEXT", "A shell command that reads a prompt and prints a rewrite"}};
}

std::vector<Option> search_limit_options() {
  return {{"--candidates", "3", "Rewrites a round, up to 8"},
          {"--rounds", "N", "Default: 1; 3 with a target; 4 for the search"},
          {"--target", "1.2", "Stop at this speed-up"},
          {"--max-time", "30m", "End by then, with the best rewrite so far"},
          {"--max-tokens", "200k", "Of all prompts and replies"}};
}

std::vector<Option> order_options() {
  return concatenate(
      {{{.name = "WORKLOAD",
         .value_name = "WORKLOAD",
         .help = "A workload, a KernelBench problem, a folder of either, or a KernelFoundry task's folder",
         .is_optional = true},
        {"--file", "FILE", "The one to rewrite (default: that with markers, else with the most time)"},
        {"--describe", "TEXT", "Have a model write the reference, in the place of a workload"},
        {"--name", "NAME", "Of the described kernel (default: kernel)"},
        {"--output", "FOLDER",
         "For a folder's winners, or for the described kernel and its report (default: its name)"}},
       proposer_options(),
       {{"--try", "FILE",
         "A rewrite of your own to try; repeat for more. For a folder of problems, one of samples", true},
        {"--language", "pytorch|triton|cuda",
         "What a model is to write (default: whatever the hardware allows)"},
        {"--instructions", "TEXT", "Further words for the model"}},
       search_limit_options(),
       verification_options()});
}

Order read_order(const Arguments& arguments) {
  Order order;
  order.request = read_request_for_one_machine(arguments);
  read_audit(arguments, order.request);
  for (const Option& option : verification_options()) {
    for (const std::string& value : arguments.all(option.name))
      order.request_as_typed += option.name + "=" + value + "\n";
  }
  read_subject(arguments, order);
  read_proposer(arguments, order);
  read_limits(arguments, order);
  return order;
}

}  // namespace kernel_gate
