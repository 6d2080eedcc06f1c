#include "gate/optimize/prompt.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/optimize/markers.hpp"
#include "gate/optimize/reply.hpp"
#include "gate/result/units.hpp"
#include "gate/system/secrets.hpp"
#include "gate/system/text.hpp"
#include "reporters/job.hpp"
#include "reporters/plain_text.hpp"
#include "reporters/profile.hpp"
#include "reporters/summary.hpp"

namespace kernel_gate::optimize {
namespace {

constexpr std::size_t most_context_bytes = std::size_t{32} * 1024;
constexpr std::size_t most_rows_listed = 12;
constexpr std::size_t most_profiles = 2;
constexpr std::size_t most_ops = 8;
constexpr std::size_t most_recalled = 12;
constexpr std::size_t most_recalled_in_full = 2;
constexpr std::size_t longest_diff = 3000;
constexpr std::size_t longest_log = 1200;

constexpr std::string_view rules =
    "- It must give the same outputs, in the same shapes and dtypes and to the same precision, for any "
    "values, sizes and strides. It is checked on secret ones, and on every timed call.\n"
    "- It must not write to inputs that the original leaves alone, carry results between calls, or leave "
    "work "
    "running when it returns.\n"
    "- It runs in a sandbox, and may not use os, files, the network, threads, eval or getattr.\n";

std::string section(std::string_view title, const std::string& content) {
  return trim(content).empty()
             ? ""
             : fmt::format("\n## {}\n\n{}{}", title, content, content.ends_with('\n') ? "" : "\n");
}

std::string_view fence_language(const std::string& file) {
  return file.ends_with(".py") ? "python" : "cpp";
}

std::string_view describe_means(const Briefing& briefing) {
  constexpr std::array chosen{
      "Use PyTorch's operations, Triton, or CUDA C++ through torch.utils.cpp_extension.load_inline.",
      "Use PyTorch's operations alone.", "Write a Triton kernel.",
      "Write a CUDA C++ kernel, loaded with torch.utils.cpp_extension.load_inline."};
  if (!briefing.file.name.ends_with(".py")) return "Keep to the file's language.";
  if (!briefing.baseline.machine.gpu) return "There is no GPU, so use no Triton and no CUDA.";
  return chosen.at(static_cast<std::size_t>(briefing.language));
}

std::string describe_hardware(const Report& baseline) {
  const Revision& revision = baseline.revisions.base;
  std::string text = fmt::format("{}. Python {}{}{}.\n\nIt is timed in these configurations:\n",
                                 name_hardware(baseline.machine), revision.python_version,
                                 revision.torch_version.empty() ? "" : ", PyTorch ", revision.torch_version);
  for (const Row& row : std::span(baseline.rows).first(std::min(baseline.rows.size(), most_rows_listed))) {
    if (row.status == Status::measured) text += fmt::format("- {}\n", row.configuration.key());
  }
  return text;
}

std::string describe_profile(const ProfileRun* whole) {
  if (whole == nullptr) return "";
  ProfileRun run = *whole;
  std::erase_if(run.profiles, [](const Profile& each) { return !each.problem.empty(); });
  std::ranges::stable_sort(run.profiles, std::greater(), &Profile::seconds);
  run.profiles.resize(std::min(run.profiles.size(), most_profiles));
  return run.profiles.empty() ? "" : fenced(render_profiles(run, most_ops));
}

std::string show_others(const std::vector<SourceFile>& files) {
  std::string text;
  for (const SourceFile& file : files) {
    if (text.size() + file.text.size() <= most_context_bytes)
      text += fmt::format("`{}`:\n{}", file.name, fenced(file.text, fence_language(file.name)));
  }
  return text;
}

std::string collect_blocks(const std::vector<SourceFile>& files, std::string_view name) {
  std::string text;
  for (const SourceFile& file : files) text += join_lines(block_texts(file.text, name, file.name));
  return trim(text).empty() ? "" : fenced(shortened(text, most_context_bytes));
}

std::string recall(const Optimization& job) {
  std::string text;
  const std::size_t count = job.candidates.size();
  for (std::size_t index = count - std::min(count, most_recalled); index < count; ++index) {
    const Candidate& each = job.candidates[index];
    text += fmt::format("- Candidate {}{}: {}\n", each.number,
                        each.idea.empty() ? "" : " (" + each.idea + ")", describe_fate(each));
    if (each.seems_faster() || index + most_recalled_in_full < count) continue;
    if (!each.diff.empty()) text += fenced(shortened(each.diff, longest_diff), "diff");
    if (!each.log.empty()) text += fenced(shortened(printable(each.log), longest_log));
  }
  return text;
}

std::string show_examples(const Lineage& lineage) {
  std::string text;
  for (const Candidate* each : lineage.examples) {
    text += fmt::format("Candidate {}, at {}:\n{}", each->number, format_speedup(each->speedup->median),
                        fenced(shortened(each->diff, longest_diff), "diff"));
  }
  return text;
}

std::string describe_reply(const Rewritable& file, const std::string& parent) {
  const std::size_t blocks = block_texts(parent, evolve, file.name).size();
  const std::string start = "Write one line that starts with \"Idea:\" and says what you change. Then give ";
  if (blocks > 0) {
    return fmt::format(
        "{}the new text of {} in a fenced code block, without the markers. Only the text between the EVOLVE "
        "markers "
        "can change, so put any import that you need there.",
        start,
        blocks == 1 ? "the EVOLVE block"
                    : fmt::format("each of the {} EVOLVE blocks, in order, each", blocks));
  }
  if (!file.name.ends_with(".py"))
    return start + "the whole new file in one fenced code block. Keep its interface, and its marked blocks.";
  return start +
         "one fenced code block with each function or class that you change or add, whole, and the imports "
         "that they need. "
         "All else stays as it is. Keep public names and signatures, and leave the inputs and marked blocks "
         "alone.";
}

}  // namespace

std::string rewrite_prompt(const Briefing& briefing, const Optimization& job, const Lineage& lineage) {
  const Rewritable& file = briefing.file;
  const std::string parent =
      plain_source(lineage.parent == 0 ? job.original : job.candidate(lineage.parent).source);
  std::vector<SourceFile> all = briefing.other_sources;
  all.push_back({file.name, parent});
  const std::string stands =
      lineage.parent == 0 ? "" : fmt::format(", as candidate {} left it", lineage.parent);
  return redact(
      fmt::format("Rewrite `{}` so that the workload runs faster{}. {}\n", file.name,
                  job.target ? fmt::format(", by {} or more", format_speedup(*job.target)) : "",
                  describe_means(briefing)) +
      section("Rules", std::string(rules)) + section("Hardware", describe_hardware(briefing.baseline)) +
      section("Profile of the original", describe_profile(briefing.profile)) +
      section("Other files, which stay as they are", show_others(briefing.other_sources)) +
      section("Reference", collect_blocks(all, reference)) +
      section("The user's instructions", collect_blocks(all, user_instructions) + briefing.instructions) +
      section("Strategy", job.strategies.back()) +
      section("Earlier candidates; do not repeat them", recall(job)) +
      section("Other correct approaches, as changes to the original", show_examples(lineage)) +
      section(fmt::format("The file to rewrite{}", stands), fenced(parent, fence_language(file.name))) +
      section("Your reply", describe_reply(file, parent)));
}

std::string reference_prompt(const std::string& description, const std::string& name,
                             const std::string& failure) {
  return redact(
      fmt::format("Write a reference implementation of the kernel `{}`, in plain PyTorch.\n", name) +
      section("The kernel", description) +
      section("Rules",
              "- Be obviously correct, not fast: spell the mathematics out with simple operations.\n"
              "- Define `make_inputs(batch_size, dtype=\"float32\", device=\"cpu\")`, which returns a tuple "
              "of random "
              "inputs of realistic sizes. `dtype` is a name, for `getattr(torch, dtype)`.\n"
              "- Define `run`, which takes those inputs and returns the result. It has no state and no "
              "randomness.\n"
              "- Import nothing but torch and math.\n") +
      section("Why your last answer was unfit", failure) +
      section("Your reply", "Give the whole file in one fenced code block."));
}

}  // namespace kernel_gate::optimize
