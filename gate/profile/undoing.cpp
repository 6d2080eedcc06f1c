#include "gate/profile/undoing.hpp"

#include <algorithm>
#include <numeric>

#include "gate/revision/changes.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

using Result = Trial::Result;
using Groups = std::span<const EditSet>;

bool gives(const Statement& statement, const std::string& name) {
  return statement.defines.empty() ? statement.variables_set.contains(name) : statement.defines == name;
}

/// Writes a file from the statements of both its versions.
class Splicer {
 public:
  Splicer(const ComparedFile& file, const Sides<std::string>& texts, const EditSet& undone)
      : versions_(file.versions), lines_{lines_of(texts.base), lines_of(texts.head)}, undone_(undone) {}

  std::string splice() {
    const auto& [base, head] = versions_;
    const std::set<std::string> lacking = find_lacking_names();
    add_lines(Side::head, 0, head.statements.empty() ? 0 : head.statements.front().first_line - 1);
    for (std::size_t before = 0, now = 0; before < base.statements.size() || now < head.statements.size();) {
      if (before < base.statements.size() && base.edits[before]) {
        if (is_undone(Side::base, before) || gives_any(before, lacking)) add(Side::base, before);
        ++before;
      } else if (head.edits.at(now)) {
        if (!is_undone(Side::head, now)) add(Side::head, now);
        ++now;
      } else {
        // A block's header takes the indentation of its body with it.
        const bool is_bases = is_in_undone_block(Side::base, before) || is_in_undone_block(Side::head, now);
        add(is_bases ? Side::base : Side::head, is_bases ? before : now);
        ++before;
        ++now;
      }
    }
    return std::move(text_);
  }

 private:
  [[nodiscard]] bool is_undone(Side side, std::size_t statement) const {
    const auto edit = versions_[side].edits[statement];
    return edit && std::ranges::count(undone_, *edit) > 0;
  }

  /// What the undone statements read, and head's module no longer has.
  [[nodiscard]] std::set<std::string> find_lacking_names() const {
    std::set<std::string> names;
    for (std::size_t index = 0; index < versions_.base.statements.size(); ++index) {
      const std::set<std::string>& read = versions_.base.statements[index].variables_read;
      if (is_undone(Side::base, index)) names.insert(read.begin(), read.end());
    }
    for (const Statement& statement : versions_.head.statements) {
      if (!statement.parent)
        std::erase_if(names, [&](const std::string& name) { return gives(statement, name); });
    }
    return names;
  }

  /// Whether base's statement is, or is in, an import, a constant or a definition of one of the names.
  [[nodiscard]] bool gives_any(std::size_t index, const std::set<std::string>& names) const {
    const std::vector<Statement>& statements = versions_.base.statements;
    while (const auto parent = statements[index].parent) index = *parent;
    return std::ranges::any_of(names,
                               [&](const std::string& name) { return gives(statements[index], name); });
  }

  [[nodiscard]] bool is_in_undone_block(Side side, std::size_t statement) const {
    const std::vector<Statement>& statements = versions_[side].statements;
    for (auto header = statements[statement].parent; header; header = statements[*header].parent) {
      if (is_undone(side, *header)) return true;
    }
    return false;
  }

  /// With the docstrings and comments that follow it.
  void add(Side side, std::size_t index) {
    const std::vector<Statement>& statements = versions_[side].statements;
    add_lines(
        side, statements[index].first_line - 1,
        index + 1 < statements.size() ? statements[index + 1].first_line - 1 : std::ssize(lines_[side]));
  }

  void add_lines(Side side, std::ptrdiff_t first, std::ptrdiff_t end) {
    for (; first < std::min(end, std::ssize(lines_[side])); ++first)
      text_ += lines_[side][static_cast<std::size_t>(first)] + '\n';
  }

  const Sides<ComparedFile::Version>& versions_;
  Sides<std::vector<std::string>> lines_;
  const EditSet& undone_;
  std::string text_;
};

/// Without a new function, import or file, its new callers would break. Those are tried instead.
bool can_be_undone(const Edit& edit) {
  const auto& [base, head] = edit.file->versions;
  if (head.path.starts_with(package_prefix) || is_native_source(head.path) || base.statements.empty() ||
      head.statements.empty())
    return false;
  const auto only_offers = [&](std::size_t index) {
    const Statement& statement = edit.file->versions.head.statements[index];
    const bool is_in_new_function =
        statement.function && std::ranges::count(edit.statements.head, *statement.function) > 0;
    return is_in_new_function || !statement.defines.empty() || statement.code.starts_with("import ") ||
           statement.code.starts_with("from ");
  };
  return !edit.statements.base.empty() || !std::ranges::all_of(edit.statements.head, only_offers);
}

/// With its classes; empty outside any.
std::string function_of(const Edit& edit) {
  const Side side = edit.statements.head.empty() ? Side::base : Side::head;
  const std::vector<Statement>& statements = edit.file->versions[side].statements;
  std::string name;
  for (auto block = statements[edit.statements[side].back()].function; block;
       block = statements[*block].parent)
    name += statements[*block].defines + '.';
  return name;
}

class Search {
 public:
  Search(const Edits& edits, const TryUndoing& try_undoing) : edits_(edits), try_undoing_(try_undoing) {}

  /// `is_known` says that undoing all of them cures it.
  std::optional<Proof> among(Groups groups, bool is_known = false) {  // NOLINT(misc-no-recursion): it halves
    if (groups.empty()) return std::nullopt;
    if (groups.size() == 1) {
      const Trial trial = attempt(groups);
      return trial.result == Result::cured ? std::optional(within(groups.front(), trial.share))
                                           : std::nullopt;
    }
    const Result result = is_known ? Result::cured : attempt(groups).result;
    if (result == Result::still_slow || result == Result::out_of_time) return std::nullopt;
    return in_halves(groups, result == Result::cured);
  }

  std::optional<Proof> in_halves(Groups groups, bool is_known) {  // NOLINT(misc-no-recursion): as above
    const auto found = among(groups.first(groups.size() / 2));
    return found ? found : among(groups.subspan(groups.size() / 2), is_known);
  }

 private:
  Trial attempt(Groups groups) {
    EditSet all;
    for (const EditSet& group : groups) all.insert(all.end(), group.begin(), group.end());
    return try_undoing_(all);
  }

  Proof within(const EditSet& group, double share) {
    EditSet left = group;
    std::erase_if(left, [&](std::size_t edit) { return edits_.all()[edit].only_renames; });
    for (const std::size_t edit : EditSet(left)) {
      if (left.size() == 1) break;
      const Trial trial = try_undoing_({edit});
      if (trial.result == Result::cured) return {edit, trial.share, true};
      if (trial.result == Result::still_slow) std::erase(left, edit);
    }
    return {left.empty() ? group.front() : left.front(), share, left.size() == 1};
  }

  const Edits& edits_;
  const TryUndoing& try_undoing_;
};

}  // namespace

std::map<std::string, std::string> undo_edits(Edits& edits, const EditSet& undone) {
  std::map<std::string, std::string> texts;
  for (const std::size_t edit : undone) {
    const ComparedFile& file = *edits.all().at(edit).file;
    if (!texts.contains(file.versions.head.path))
      texts[file.versions.head.path] = Splicer(file, edits.texts_of(file), undone).splice();
  }
  return texts;
}

std::vector<EditSet> group_for_undoing(const Edits& edits, const EditSet& ranked) {
  EditSet order = ranked;
  order.resize(ranked.size() + edits.all().size());
  std::iota(order.begin() + std::ssize(ranked), order.end(), 0);
  std::vector<EditSet> groups;
  std::map<std::pair<const ComparedFile*, std::string>, std::size_t> by_function;
  std::set<std::size_t> seen;
  for (const std::size_t index : order) {
    const Edit& edit = edits.all().at(index);
    if (!seen.insert(index).second || !can_be_undone(edit)) continue;
    const std::string function = function_of(edit);
    const std::size_t group =
        function.empty() ? groups.size()
                         : by_function.try_emplace({edit.file, function}, groups.size()).first->second;
    groups.resize(std::max(groups.size(), group + 1));
    groups[group].push_back(index);
  }
  std::erase_if(groups, [&](const EditSet& group) {
    return std::ranges::all_of(group, [&](std::size_t edit) { return edits.all()[edit].only_renames; });
  });
  return groups;
}

std::optional<Proof> find_by_undoing(const Edits& edits, const std::vector<EditSet>& groups,
                                     const TryUndoing& try_undoing) {
  if (groups.empty()) return std::nullopt;
  Search search(edits, try_undoing);
  const auto found = search.among(Groups(groups).first(1));
  return found ? found : search.in_halves(Groups(groups).subspan(1), false);
}

}  // namespace kernel_gate
