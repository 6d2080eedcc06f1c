#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "gate/system/files.hpp"

namespace kernel_gate {

/// As in `torch>=2.4; python_version < "3.13"`.
struct Requirement {
  std::string name;  ///< See `package_name`.
  std::string text;  ///< It starts with the name, and is one line.

  auto operator<=>(const Requirement&) const = default;

  [[nodiscard]] bool names_url() const;
  [[nodiscard]] bool is_pinned() const;
  /// Those of its clauses that keep newer releases out.
  [[nodiscard]] std::set<std::string> caps() const;
};

/// In lower case, with '-' for '_' and '.'.
std::string package_name(std::string_view name);

/// Empty if the text does not start with a package's name, as an option or a path does not.
std::optional<Requirement> read_requirement(std::string_view text);

/// What one file says about Python dependencies.
struct Declarations {
  std::set<Requirement> needed;
  std::set<Requirement> optional;      ///< Extras and groups: they count if installed.
  std::set<Requirement> locked;        ///< So do these, and they bind all others. Constraints are among them.
  std::set<std::string> indexes;       ///< Further ones, by URL.
  std::multiset<std::string> unread;   ///< What it declares in forms that cannot be installed from.
  std::set<std::string> included;      ///< Files of further requirements, from this one's folder.
  std::set<std::string> constraining;  ///< The same for constraints.

  bool operator==(const Declarations&) const = default;
};

bool may_declare_dependencies(const fs::path& file);
bool is_lock_file(const fs::path& file);

/// Comments, spaces and the order of lines make no difference.
Declarations read_requirements_file(const std::string& text);
/// The same, in the form that the file's name implies.
Declarations read_declarations(const fs::path& file, const std::string& text);

}  // namespace kernel_gate
