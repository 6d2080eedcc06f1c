#include "reporters/profile.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/result/units.hpp"
#include "reporters/op_text.hpp"
#include "reporters/plain_text.hpp"
#include "reporters/profile_text.hpp"
#include "reporters/summary.hpp"

namespace kernel_gate {
namespace {

constexpr std::size_t longest_cell = 50;
constexpr std::size_t most_kernels_an_op = 3;

std::string sentences(const std::string& text) {
  return text.empty() ? "" : wrap(printable_line(text), "  ", line_width);
}

std::vector<std::string> aligned(std::vector<Cells> lines) {
  for (Cells& cells : lines) {
    for (std::string& cell : cells) cell = shortened(printable_line(cell), longest_cell);
  }
  std::vector<std::string> texts = align_columns(lines);
  for (std::string& text : texts) text.insert(0, "  ").push_back('\n');
  return texts;
}

std::string render_ops(const Profile& profile, std::size_t most) {
  const std::span<const ProfiledOp> ops = shown_ops(profile, most);
  if (ops.empty()) return "";
  const bool has_modules =
      std::ranges::any_of(ops, [](const ProfiledOp& entry) { return !entry.op.module.empty(); });
  std::vector<Cells> cells{{"#", profile.device ? "GPU" : "self", "share", profile.device ? "host" : "",
                            "calls", "op", "line", has_modules ? "module" : "", "shapes"}};
  for (const ProfiledOp& entry : ops) {
    const Op& op = entry.op;
    cells.push_back({std::to_string(cells.size()), format_time(op.seconds),
                     format_share(op.seconds / profile.whole_seconds()),
                     profile.device ? format_time(entry.host_seconds) : "", format_calls(op.calls),
                     label_of(op), op.source.place(), module_of(op), op.shapes});
  }
  const std::vector<std::string> lines = aligned(cells);
  std::string text = lines.front();
  for (std::size_t index = 0; index < ops.size(); ++index) {
    text += lines[index + 1];
    const std::vector<DeviceWork>& all = ops[index].device_work;
    for (const DeviceWork& work : std::span(all).first(std::min(all.size(), most_kernels_an_op)))
      text += fmt::format("       {}\n", shortened(printable_line(describe_work(work)), 2 * line_width));
    if (all.size() > most_kernels_an_op)
      text += fmt::format("       and {} more\n", all.size() - most_kernels_an_op);
  }
  return text;
}

std::string render_profile(const Profile& profile, const ProfileRun& run, std::size_t most) {
  std::string text = printable_line(profile.configuration.key()) + '\n';
  if (!profile.problem.empty())
    return text + sentences(fmt::format("No profile: {}.", profile.problem)) + quoted_log(profile.log);
  text += sentences(describe_call(profile) + " " + describe_cost(profile, run)) + '\n' +
          render_ops(profile, most) + sentences(describe_remainder(profile, most));
  for (const std::string& sentence : describe_device(profile)) text += sentences(sentence);
  if (const std::vector<Cells> limits = tabulate_limits(profile, most); limits.size() > 1)
    text += fmt::format("\n  {}:\n{}", limits_title, fmt::join(aligned(limits), ""));
  if (profile.peaks) text += sentences(describe_peaks(*profile.peaks));
  for (const Suggestion& suggestion : profile.suggestions)
    text += '\n' +
            sentences(fmt::format("Try: {} {}", describe_suggestion(suggestion), trusted_link(suggestion)));
  if (profile.suggestions.empty()) text += "\n  No suggestions.\n";
  for (const std::string& note : profile.notes) text += sentences(note);
  return text;
}

}  // namespace

std::string render_profiles(const ProfileRun& run, std::size_t most_ops) {
  std::string text;
  for (const Profile& profile : run.profiles) text += render_profile(profile, run, most_ops) + '\n';
  for (const std::string& warning : run.warnings)
    text += wrap(printable_line("Warning: " + warning), "", line_width);
  return fmt::format("{}{}.\n", text, printable_line(name_hardware(run.machine)));
}

}  // namespace kernel_gate
