#include "gate/profile/influences.hpp"

#include <algorithm>

namespace kernel_gate {
namespace {

// What decides whether a statement runs is nearer than what it runs on, and a signature is furthest.
constexpr int to_header = 1;
constexpr int from_header_to_name = 1;
constexpr int to_name = 2;
constexpr int to_signature = 4;

bool have_common(const std::set<std::string>& some, const std::set<std::string>& others) {
  return std::ranges::any_of(some, [&](const std::string& name) { return others.contains(name); });
}

/// A search for the shortest ways back from some statements of one version of a file.
class Slice {
 public:
  Slice(const ComparedFile& file, const Coverage& coverage, Side side, const std::vector<std::size_t>& starts)
      : file_(file), coverage_(coverage), side_(side), statements_(file.versions[side].statements) {
    for (std::size_t index = 0; index < statements_.size(); ++index) {
      if (!statements_[index].function) globals_.push_back(index);
    }
    for (const std::size_t start : starts) {
      if (runs_on_one_side(start)) {
        follow_control(start, 0);
      } else {
        waiting_.emplace(0, start);
      }
    }
    while (!waiting_.empty()) {
      const auto [distance, index] = waiting_.extract(waiting_.begin()).value();
      if (!distances.emplace(index, distance).second) continue;
      follow_control(index, distance);
      follow_names(index, distance);
    }
  }

  std::map<std::size_t, int> distances;
  std::map<std::string, int> outside_names;

 private:
  [[nodiscard]] bool runs_on_one_side(std::size_t index) const {
    const ComparedFile::Version& version = file_.versions[side_];
    return !version.edits[index] &&
           coverage_[side_].contains(index) != coverage_[other(side_)].contains(version.twins[index]);
  }

  /// Of a function that was not traced, such as a GPU kernel, any statement may have.
  [[nodiscard]] bool may_have_run(std::size_t index) const {
    return coverage_[side_].contains(index) ||
           !coverage_[side_].contains(statements_[index].function.value_or(-1));
  }

  void follow_control(std::size_t index, int distance) {
    const Statement& statement = statements_[index];
    if (const auto parent = statement.parent)
      waiting_.emplace(distance + (statements_[*parent].defines.empty() ? to_header : to_signature), *parent);
    for (std::size_t earlier = statement.function.value_or(index); earlier < index; ++earlier) {
      const Statement& jump = statements_[earlier];
      if (!jump.is_jump || jump.function != statement.function) continue;
      if (file_.versions[side_].edits[earlier] && may_have_run(earlier))
        waiting_.emplace(distance + to_header, earlier);
      if (runs_on_one_side(earlier) && jump.parent) waiting_.emplace(distance + to_header, *jump.parent);
    }
  }

  void follow_names(std::size_t index, int distance) {
    const Statement& statement = statements_[index];
    const bool is_header = index + 1 < statements_.size() && statements_[index + 1].parent == index;
    const int further = distance + (is_header ? from_header_to_name : to_name);
    std::set<std::string> free = statement.variables_read;
    for (std::size_t earlier = statement.function.value_or(index); earlier < index; ++earlier) {
      const Statement& other = statements_[earlier];
      if (other.function != statement.function || !may_have_run(earlier)) continue;
      if (!have_common(statement.variables_read, other.variables_set)) continue;
      waiting_.emplace(other.defines.empty() ? further : distance + to_signature, earlier);
      // A parameter can be set from afar as a keyword, and an assignment to a part of a global leaves it one.
      std::erase_if(free, [&](const std::string& name) {
        return other.variables_set.contains(name) && !other.variables_read.contains(name);
      });
    }
    for (const std::size_t global : globals_) {
      if (have_common(free, statements_[global].variables_set)) waiting_.emplace(further, global);
    }
    free.insert(statement.fields_read.begin(), statement.fields_read.end());
    for (const std::string& name : free) outside_names.emplace(name, further);
  }

  const ComparedFile& file_;
  const Coverage& coverage_;
  Side side_;
  const std::vector<Statement>& statements_;
  std::vector<std::size_t> globals_;
  std::set<std::pair<int, std::size_t>> waiting_;
};

std::optional<std::size_t> if_at_head(Side side, std::size_t statement) {
  return side == Side::head ? std::optional(statement) : std::nullopt;
}

}  // namespace

void add_influence(Influences& influences, std::size_t edit, const Influence& influence) {
  Influence& known = influences.emplace(edit, influence).first->second;
  if (std::pair(influence.distance, !influence.statement) < std::pair(known.distance, !known.statement))
    known = influence;
}

Influences influences_through(const Edits& edits, const std::map<std::string, int>& names) {
  Influences influences;
  for (const auto& [name, distance] : names) {
    for (const auto& [edit, side, statement] : edits.offers_of(name))
      add_influence(influences, edit, {distance, if_at_head(side, statement)});
  }
  return influences;
}

bool is_newly_run(const ComparedFile& file, const Coverage& coverage, Side side, std::size_t statement) {
  const ComparedFile::Version& version = file.versions[side];
  return !version.edits[statement] && coverage[side].contains(statement) &&
         !coverage[other(side)].contains(version.twins[statement]);
}

Influences influences_on(const Edits& edits, const ComparedFile& file, const Coverage& coverage, Side side,
                         const std::vector<std::size_t>& statements) {
  Sides<std::vector<std::size_t>> starts;
  starts[side] = statements;
  for (const std::size_t statement : statements) {
    if (!file.versions[side].edits[statement])
      starts[other(side)].push_back(file.versions[side].twins[statement]);
  }
  Influences influences;
  for (const Side each : both_sides) {
    const ComparedFile::Version& version = file.versions[each];
    const Slice slice(file, coverage, each, starts[each]);
    for (const auto& [edit, influence] : influences_through(edits, slice.outside_names))
      add_influence(influences, edit, influence);
    for (const auto& [statement, distance] : slice.distances) {
      if (const auto edit = version.edits[statement])
        add_influence(influences, *edit, {distance, if_at_head(each, statement)});
    }
  }
  return influences;
}

}  // namespace kernel_gate
