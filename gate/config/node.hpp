#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace kernel_gate {

/// A piece of configuration as it was typed, in a file or as a flag.
struct Node {
  enum class Kind { empty, scalar, list, map };

  Kind kind = Kind::empty;
  std::string where;  ///< ".kernel-gate.yml:12" or "--dtypes".
  std::string key;    ///< Within a map.
  std::string text;
  bool quoted = false;
  std::vector<Node> children;

  /// Throws UsageError, prefixed with `where`.
  [[noreturn]] void refuse(std::string_view problem) const;

  /// The scalar, trimmed, without typographic quotes. `example` shows the fix if there is no single value.
  [[nodiscard]] std::string scalar(std::string_view example) const;

  /// A list's items, or the one value that stands in for a list.
  [[nodiscard]] std::vector<Node> items() const;

  /// The same, with scalars split at commas, semicolons and spaces. Never empty.
  [[nodiscard]] std::vector<Node> words(std::string_view example) const;
};

/// Lower case, with '-' and ' ' as '_'.
std::string canonical_name(std::string_view name);

/// "Did you mean 'x'?" if one of `known` is close to `name`, else the list of them.
std::string suggest(std::string_view name, std::span<const std::string_view> known);

}  // namespace kernel_gate
