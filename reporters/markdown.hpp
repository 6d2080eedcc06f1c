#pragma once

#include <limits>
#include <string>

#include "gate/result/report.hpp"

namespace kernel_gate {

struct MarkdownStyle {
  /// At least 20,000. To fit, passing rows go first and the worst regressions last, and the report says so.
  std::size_t most_bytes = std::numeric_limits<std::size_t>::max();
  std::string run_url;  ///< Trusted: it becomes a link.
  bool opens_passing_rows = false;
};

/// The answer in the first line, then what needs action, and the rest folded.
std::string render_markdown(const Report& report, const MarkdownStyle& style = {});

/// For a run that ends without a verdict.
std::string render_markdown_error(std::string_view cause);

}  // namespace kernel_gate
