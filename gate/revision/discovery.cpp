#include "gate/revision/discovery.hpp"

#include <fmt/format.h>

#include <set>

#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

bool defines(const std::string& source, std::string_view name) {
  return source.find(fmt::format("\ndef {}(", name)) != std::string::npos ||
         source.find(fmt::format("\n{} = ", name)) != std::string::npos;
}

}  // namespace

std::vector<std::string> discover_workloads(const fs::path& root, const std::vector<std::string>& files) {
  constexpr std::size_t searched_bytes = std::size_t{1} << 20U;
  std::set<std::string> workloads;
  for (const std::string& file : files) {
    if (!file.ends_with(".py")) continue;
    const std::string source =
        "\n" + replace_all(read_start(root / file, searched_bytes).value_or(""), "\uFEFF", "");
    if (defines(source, "make_inputs") && defines(source, "run")) workloads.insert(file);
  }
  return {workloads.begin(), workloads.end()};
}

}  // namespace kernel_gate
