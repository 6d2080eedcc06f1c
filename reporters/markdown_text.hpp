#pragma once

#include <string>
#include <string_view>

// Users' text as GitHub-flavoured Markdown that shows it and does nothing else: no formatting, HTML, link,
// mention or issue reference.
namespace kernel_gate {

enum class InTable { no, yes };

std::string markdown_code(std::string_view text, InTable in_table = InTable::no);

/// One line of prose, in which text between backticks becomes code.
std::string markdown_prose(std::string_view text, InTable in_table = InTable::no);

/// A fenced block that ends with a newline.
std::string markdown_block(std::string_view text, std::string_view language = "text");

}  // namespace kernel_gate
