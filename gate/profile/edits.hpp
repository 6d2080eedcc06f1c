#pragma once

#include <deque>
#include <span>

#include "gate/profile/sources.hpp"
#include "gate/profile/statements.hpp"
#include "gate/result/sides.hpp"

namespace kernel_gate {

/// A file on both sides. The side that lacks it has no statements.
struct ComparedFile {
  struct Version {
    std::string path;
    std::vector<Statement> statements;
    std::vector<std::optional<std::size_t>> edits;  ///< For each statement, the edit that it is part of.
    std::vector<std::size_t> twins;                 ///< For each of the others, its index on the other side.

    /// The statement that has this line.
    [[nodiscard]] std::optional<std::size_t> find(int line) const;
  };

  Sides<Version> versions;
};

/// Statements that follow each other and were added, removed or rewritten.
struct Edit {
  const ComparedFile* file = nullptr;
  Sides<std::vector<std::size_t>> statements;
  std::set<std::size_t> renaming;  ///< Those of head's that only give local variables new names.
  bool only_renames = false;
};

/// What the change did to the code, in statements: layout, comments and docstrings are no edit. Files are
/// compared as they are asked for.
class Edits {
 public:
  /// `renames` lead from head's names to base's.
  Edits(const Sides<Sources*>& sources, std::map<std::string, std::string> renames)
      : sources_(sources), renames_(std::move(renames)) {}

  /// For a file of which both sides ran one version. It must not have been asked for yet.
  void leave_out(const std::string& path) { files_.try_emplace(path); }
  const ComparedFile& file(Side side, const std::string& path);
  [[nodiscard]] Sides<std::string> texts_of(const ComparedFile& file) const;
  /// Those of the files so far.
  [[nodiscard]] const std::deque<Edit>& all() const { return edits_; }

  /// An edited statement that sets a name for other functions to read, or is in the function of that name.
  struct Offer {
    std::size_t edit = 0;
    Side side = Side::head;
    std::size_t statement = 0;
  };
  [[nodiscard]] std::span<const Offer> offers_of(const std::string& name) const;

  /// The edit that has the line, which may be null.
  std::optional<std::size_t> at(Side side, const SourceLine* line);
  /// That of the innermost line of a place that has one.
  std::optional<std::size_t> around(Side side, const Place& place);
  /// The same on both sides for all lines of one statement, or of one edit.
  std::string identity(Side side, const SourceLine* line);
  /// The line to show for an edit, in `statement` of head's if that is given. It is base's if head has no new
  /// one.
  std::pair<Side, SourceLine> line_of(std::size_t edit, std::optional<std::size_t> statement);

 private:
  void compare(ComparedFile& file);
  void add_edit(ComparedFile& file, const Sides<std::vector<std::size_t>>& statements);
  void add_moves_between_blocks(ComparedFile& file);
  std::vector<const SourceLine*> lines_of(Side side, const Edit& edit,
                                          const std::vector<std::size_t>& statements);

  Sides<Sources*> sources_;
  std::map<std::string, std::string> renames_;
  std::map<std::string, ComparedFile> files_;  ///< By head's name.
  std::deque<Edit> edits_;
  std::map<std::string, std::vector<Offer>> offers_;
};

}  // namespace kernel_gate
