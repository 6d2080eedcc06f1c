#include "gate/profile/edits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <dtl/dtl.hpp>
#include <utility>

#include "gate/revision/changes.hpp"
#include "gate/system/hash.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

constexpr std::size_t most_bytes_read = std::size_t{2} << 20U;

using Indices = std::vector<std::size_t>;

/// What is no text, or very long, is one statement.
std::vector<Statement> statements_in(const std::string& path, const std::string& text) {
  if (text.size() > most_bytes_read || text.find('\0') != std::string::npos) return {{1, 1, hash_text(text)}};
  if (path.ends_with(".py")) return read_statements(text, Syntax::python);
  return read_statements(text, is_native_source(path) ? Syntax::native : Syntax::data);
}

std::vector<Sides<Indices>> find_hunks(const Sides<std::vector<std::string>>& codes) {
  dtl::Diff<std::string> diff(codes.base, codes.head);
  diff.compose();
  std::vector<Sides<Indices>> hunks;
  Sides<std::size_t> next;
  bool is_in_hunk = false;
  for (const auto& [code, step] : diff.getSes().getSequence()) {
    const bool differs = step.type != dtl::SES_COMMON;
    if (!std::exchange(is_in_hunk, differs) && differs) hunks.emplace_back();
    if (differs) {
      const Side side = step.type == dtl::SES_ADD ? Side::head : Side::base;
      hunks.back()[side].push_back(next[side]++);
    } else {
      next = {next.base + 1, next.head + 1};
    }
  }
  return hunks;
}

std::set<std::string> names_offered_by(const std::vector<Statement>& statements, std::size_t index) {
  std::set<std::string> names = statements[index].fields_set;
  if (!statements[index].function)
    names.insert(statements[index].variables_set.begin(), statements[index].variables_set.end());
  for (std::optional<std::size_t> block = index; block; block = statements[*block].parent)
    names.insert(statements[*block].defines);
  for (const char* in_every_module : {"forward", "backward"}) names.erase(in_every_module);
  return names;
}

/// Those of all functions with the name of the statement's own.
std::set<std::string> locals_around(const ComparedFile::Version& version, const std::string& function) {
  std::set<std::string> locals;
  for (const Statement& statement : version.statements) {
    if (statement.function && version.statements[*statement.function].defines == function)
      locals.insert(statement.variables_set.begin(), statement.variables_set.end());
  }
  return locals;
}

/// The statement's code, with a blank for each local variable that only its side has.
std::string without_own_locals(const ComparedFile& file, Side side, std::size_t index) {
  const Statement& statement = file.versions[side].statements[index];
  if (!statement.function || !statement.defines.empty()) return statement.code;
  const std::string& function = file.versions[side].statements[*statement.function].defines;
  const std::set<std::string> own = locals_around(file.versions[side], function);
  const std::set<std::string> others = locals_around(file.versions[other(side)], function);
  std::string code;
  for (const std::string& word : split(statement.code, ' '))
    code += (own.contains(word) && !others.contains(word) && !code.ends_with(". ") ? "_" : word) + ' ';
  return code;
}

void find_renaming(Edit& edit) {
  constexpr std::size_t longest_compared = 200;
  const auto& [base, head] = edit.statements;
  if (base.empty() || head.empty() || base.size() + head.size() > longest_compared) return;
  Sides<std::vector<std::string>> codes;
  for (const Side side : both_sides) {
    for (const std::size_t index : edit.statements[side])
      codes[side].push_back(without_own_locals(*edit.file, side, index));
  }
  for (std::size_t index = 0; index < head.size(); ++index) {
    if (std::ranges::count(codes.base, codes.head[index]) > 0) edit.renaming.insert(head[index]);
  }
  edit.only_renames = codes.base == codes.head;
}

}  // namespace

std::optional<std::size_t> ComparedFile::Version::find(int line) const {
  const auto found = std::ranges::lower_bound(statements, line, {}, &Statement::last_line);
  if (found == statements.end() || found->first_line > line) return std::nullopt;
  return found - statements.begin();
}

const ComparedFile& Edits::file(Side side, const std::string& path) {
  Sides<std::string> paths{path, path};
  for (const auto& [now, before] : renames_) {
    if (path == (side == Side::head ? now : before)) paths = {before, now};
  }
  const auto [entry, is_new] = files_.try_emplace(paths.head);
  if (!is_new) return entry->second;
  for (const Side each : both_sides) {
    ComparedFile::Version& version = entry->second.versions[each];
    version = {paths[each], statements_in(paths[each], sources_[each]->text_of(paths[each]))};
    version.edits.resize(version.statements.size());
    version.twins.resize(version.statements.size());
  }
  compare(entry->second);
  return entry->second;
}

Sides<std::string> Edits::texts_of(const ComparedFile& file) const {
  return {sources_.base->text_of(file.versions.base.path), sources_.head->text_of(file.versions.head.path)};
}

void Edits::compare(ComparedFile& file) {
  Sides<std::vector<std::string>> codes;
  for (const Side side : both_sides) {
    for (const Statement& statement : file.versions[side].statements) codes[side].push_back(statement.code);
  }
  for (const Sides<Indices>& hunk : find_hunks(codes)) {
    add_edit(file, hunk);
    find_renaming(edits_.back());
  }
  auto& [base, head] = file.versions;
  for (std::size_t index = 0, twin = 0; index < head.statements.size(); ++index) {
    if (head.edits[index]) continue;
    while (base.edits.at(twin)) ++twin;
    base.twins[twin] = index;
    head.twins[index] = twin++;
  }
  add_moves_between_blocks(file);
}

void Edits::add_edit(ComparedFile& file, const Sides<Indices>& statements) {
  for (const Side side : both_sides) {
    for (const std::size_t index : statements[side]) {
      file.versions[side].edits.at(index) = edits_.size();
      for (const std::string& name : names_offered_by(file.versions[side].statements, index))
        offers_[name].push_back({edits_.size(), side, index});
    }
  }
  edits_.push_back({&file, statements});
}

/// As when a statement is indented into the loop above it. Under a header that is new or gone, the header is
/// the edit.
void Edits::add_moves_between_blocks(ComparedFile& file) {
  const auto& [base, head] = file.versions;
  for (std::size_t index = 0; index < head.statements.size(); ++index) {
    if (head.edits[index]) continue;
    const auto now = head.statements[index].parent;
    const auto before = base.statements[head.twins[index]].parent;
    if ((now && head.edits[*now]) || (before && base.edits[*before])) continue;
    if (before != (now ? std::optional(head.twins[*now]) : std::nullopt))
      add_edit(file, {{head.twins[index]}, {index}});
  }
}

std::span<const Edits::Offer> Edits::offers_of(const std::string& name) const {
  const auto found = offers_.find(name);
  return found == offers_.end() ? std::span<const Offer>() : found->second;
}

std::optional<std::size_t> Edits::at(Side side, const SourceLine* line) {
  if (line == nullptr) return std::nullopt;
  const ComparedFile::Version& version = file(side, line->file).versions[side];
  const auto statement = version.find(line->line);
  return statement ? version.edits[*statement] : std::nullopt;
}

std::optional<std::size_t> Edits::around(Side side, const Place& place) {
  for (const SourceLine* line : place.lines()) {
    if (const auto edit = at(side, line)) return edit;
  }
  return std::nullopt;
}

std::string Edits::identity(Side side, const SourceLine* line) {
  if (line == nullptr) return "";
  if (const auto edit = at(side, line)) return fmt::format("edit {}", *edit);
  const Sides<ComparedFile::Version>& versions = file(side, line->file).versions;
  const auto statement = versions[side].find(line->line);
  if (!statement) return line->place();
  return fmt::format("{} {}", versions.head.path,
                     side == Side::head ? *statement : versions.base.twins[*statement]);
}

std::vector<const SourceLine*> Edits::lines_of(Side side, const Edit& edit, const Indices& statements) {
  const ComparedFile::Version& version = edit.file->versions[side];
  std::vector<const SourceLine*> lines;
  for (const std::size_t index : statements) {
    for (int line = version.statements[index].first_line; line <= version.statements[index].last_line;
         ++line) {
      const SourceLine* found = sources_[side]->line_of(version.path, line);
      if (lines.empty() || (!found->text.empty() && !found->text.starts_with('#'))) lines.push_back(found);
    }
  }
  return lines;
}

std::pair<Side, SourceLine> Edits::line_of(std::size_t edit, std::optional<std::size_t> statement) {
  const Edit& whole = edits_.at(edit);
  Sides<Indices> shown = whole.statements;
  std::erase_if(shown.head, [&](std::size_t index) { return whole.renaming.contains(index); });
  if (statement && !whole.renaming.contains(*statement)) shown.head = {*statement};
  for (const Side side : {Side::head, Side::base}) {
    std::set<std::string> others;
    for (const SourceLine* line : lines_of(other(side), whole, whole.statements[other(side)]))
      others.insert(line->text);
    for (const SourceLine* line : lines_of(side, whole, shown[side])) {
      if (!others.contains(line->text)) return {side, *line};
    }
  }
  return {Side::head, *lines_of(Side::head, whole, whole.statements.head).at(0)};
}

}  // namespace kernel_gate
