#pragma once

#include <string_view>
#include <vector>

namespace kernel_gate {

struct EmbeddedFile {
  std::string_view name;
  std::string_view content;
};

/// The shim and the timer library, compiled into the binary by cmake/embed.cmake.
std::vector<EmbeddedFile> embedded_files();

}  // namespace kernel_gate
