#include "gate/worker/failure.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "gate/system/text.hpp"

namespace kernel_gate {

bool mentions_memory(const std::string& error) {
  const std::string text = lower_case(error);
  return std::ranges::any_of(std::array{"memoryerror", "out of memory", "allocate memory", "bad_alloc"},
                             [&](const char* words) { return text.find(words) != std::string::npos; });
}

std::string fold_foreign_frames(const std::string& traceback, const std::vector<fs::path>& own_folders) {
  constexpr std::string_view opening = "  File \"";
  std::string text;
  std::vector<std::string> foreign;
  const auto end_run = [&] {
    if (foreign.size() > 2)
      foreign = {fmt::format("  [{} frames in libraries]\n", foreign.size() - 1), foreign.back()};
    for (const std::string& frame : std::exchange(foreign, {})) text += frame;
  };
  for (const std::string& line : lines_of(traceback)) {
    const fs::path file = line.starts_with(opening)
                              ? line.substr(opening.size(), line.find('"', opening.size()) - opening.size())
                              : "";
    if (file.is_absolute() && !is_within_any(file, own_folders)) {
      foreign.emplace_back();
    } else if (!line.starts_with("    ")) {
      end_run();
    }
    (foreign.empty() ? text : foreign.back()) += line + '\n';
  }
  end_run();
  return text;
}

}  // namespace kernel_gate
