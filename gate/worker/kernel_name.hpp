#pragma once

#include <string>

namespace kernel_gate {

/// A kernel's symbol, without its arguments and, as far as they make it long, its template's.
std::string kernel_name(const std::string& symbol);

}  // namespace kernel_gate
