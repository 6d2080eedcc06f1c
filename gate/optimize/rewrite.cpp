#include "gate/optimize/rewrite.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/optimize/markers.hpp"
#include "gate/optimize/python_outline.hpp"
#include "gate/optimize/reply.hpp"
#include "gate/result/units.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/system/files.hpp"
#include "gate/system/git.hpp"
#include "gate/system/scratch.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::optimize {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

using Lines = std::vector<std::string>;

std::vector<std::string> blocks_in_reply(const std::string& code, std::string_view name) {
  try {
    return block_texts(code, name, "The reply's code");
  } catch (const UsageError& error) {
    throw UnusableReply(error.what());
  }
}

std::string fill_blocks(const std::string& parent, std::size_t count, const std::vector<std::string>& code) {
  std::vector<std::string> texts = blocks_in_reply(join_lines(code), evolve);
  if (texts.empty()) texts = count == 1 ? std::vector{longest_of(code)} : code;
  if (texts.size() != count) {
    throw UnusableReply(fmt::format("The file has {}, and the reply gives {}.",
                                    format_count(count, "EVOLVE block"), texts.size()));
  }
  return replace_blocks(parent, evolve, texts);
}

bool defines(const std::string& text, std::string_view name) {
  const std::vector<Definition> all = outline_python(lines_of(text));
  return std::ranges::count(all, name, &Definition::name) > 0;
}

Lines::const_iterator line_at(const Lines& lines, std::size_t index) {
  return lines.begin() + static_cast<std::ptrdiff_t>(index);
}

/// Removes every definition of `name`, and gives the lines of the one that counted, and its place.
std::pair<Lines, std::optional<std::size_t>> take_out(Lines& lines, std::string_view name) {
  Lines taken;
  std::optional<std::size_t> place;
  std::vector<Definition> all = outline_python(lines);
  std::ranges::reverse(all);
  for (const Definition& each : all) {
    if (each.name != name) continue;
    if (!place) taken.assign(line_at(lines, each.first), line_at(lines, each.end));
    lines.erase(line_at(lines, each.first), line_at(lines, each.end));
    place = each.first;
  }
  return {taken, place};
}

/// `verify` supplies the values, so it would not see a change to these. Later runs of the gate would.
std::string with_own_inputs(const std::string& parent, const std::string& rewrite) {
  Lines lines = lines_of(rewrite);
  Lines own = lines_of(parent);
  for (const char* name : {"before_call", "get_init_inputs", "get_inputs", "make_inputs"}) {
    Lines wanted = take_out(own, name).first;
    auto place = take_out(lines, name).second;
    if (!place && !wanted.empty()) {
      const std::vector<Definition> rest = outline_python(lines);
      place = rest.empty() ? lines.size() : rest.front().first;
      wanted.resize(wanted.size() + 2);
    }
    lines.insert(line_at(lines, place.value_or(0)), wanted.begin(), wanted.end());
  }
  return join_lines(lines);
}

void require_public_names(const std::string& parent, const std::string& rewrite) {
  const Lines lines = lines_of(parent);
  const std::vector<Definition> remaining = outline_python(lines_of(rewrite));
  for (const Definition& each : outline_python(lines)) {
    const bool is_internal = each.name.starts_with('_') || lines[each.first].starts_with("@triton");
    const bool is_bound = std::ranges::count(remaining, each.name, &Definition::name) > 0 ||
                          mentions(rewrite, fmt::format("\n{} = ", each.name));
    if (!is_internal && !is_bound)
      throw UnusableReply(fmt::format("It drops `{}`, which other code may import.", each.name));
  }
}

std::string replace_file(const Rewritable& file, const std::string& parent, std::string rewrite) {
  if (!file.name.ends_with(".py")) return rewrite;
  if (!file.is_workload) {
    require_public_names(parent, rewrite);
    return rewrite;
  }
  // KernelBench's solutions are a class alone.
  if (defines(rewrite, "ModelNew") && defines(parent, "get_inputs") && !defines(rewrite, "get_inputs"))
    return parent + "\n\n" + rewrite;
  return with_own_inputs(parent, rewrite);
}

}  // namespace

std::string plain_source(std::string text) {
  if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
  return join_lines(lines_of(replace_all(std::move(text), "\r\n", "\n")));
}

std::string typed_like(const std::string& model, std::string plain) {
  if (!model.ends_with('\n') && plain.ends_with('\n')) plain.pop_back();
  if (mentions(model, "\r\n")) plain = replace_all(std::move(plain), "\n", "\r\n");
  return model.starts_with(byte_order_mark) ? std::string(byte_order_mark) + plain : plain;
}

std::string make_rewrite(const Rewritable& file, const std::string& parent,
                         const std::vector<std::string>& code) {
  if (join_lines(code).size() > largest_file_bytes)
    throw UnusableReply(fmt::format("Its code is longer than {}.", format_bytes(largest_file_bytes)));
  const std::size_t blocks = block_texts(parent, evolve, file.name).size();
  std::string rewrite =
      blocks > 0 ? fill_blocks(parent, blocks, code) : replace_file(file, parent, longest_of(code));
  if (blocks_in_reply(rewrite, evolve).size() != blocks) throw UnusableReply("It adds EVOLVE markers.");
  for (const std::string_view name : {reference, user_instructions}) {
    if (blocks_in_reply(rewrite, name) != block_texts(parent, name, file.name))
      throw UnusableReply(fmt::format("It changes or drops a {} block, which must stay as it is.", name));
  }
  return rewrite;
}

std::string make_diff(const std::string& name, const std::string& before, const std::string& after) {
  const Scratch scratch;
  write_file(scratch.path() / "a" / name, before);
  write_file(scratch.path() / "b" / name, after);
  const Git git(scratch.path(), {{"GIT_CONFIG_GLOBAL", "/dev/null"},
                                 {"GIT_CONFIG_NOSYSTEM", "1"},
                                 {"GIT_CEILING_DIRECTORIES", scratch.path().parent_path()}});
  const std::string diff = git.attempt({"-c", "core.quotePath=false", "diff", "--no-index", "--no-prefix",
                                        "--no-ext-diff", "--text", "--", "a/" + name, "b/" + name})
                               .output;
  return diff.substr(std::min(diff.size(), diff.find("--- ")));
}

}  // namespace kernel_gate::optimize
