#include "gate/revision/discovery.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

std::size_t find_definition(const std::string& source, std::string_view name) {
  return std::min({source.find(fmt::format("\ndef {}(", name)),
                   source.find(fmt::format("\nasync def {}(", name)),
                   source.find(fmt::format("\n{} = ", name))});
}

}  // namespace

std::string read_source(const fs::path& file) {
  constexpr std::size_t searched_bytes = std::size_t{1} << 20U;
  return "\n" + replace_all(read_start(file, searched_bytes).value_or(""), byte_order_mark, "");
}

std::vector<std::string> discover_workloads(const fs::path& root, const std::vector<std::string>& files) {
  std::set<std::string> workloads;
  std::set<std::string> problems;
  for (const std::string& file : files) {
    if (!file.ends_with(".py")) continue;
    const std::string source = read_source(root / file);
    if (std::max(find_definition(source, "make_inputs"), find_definition(source, "run")) != std::string::npos)
      workloads.insert(file);
    if (std::max(find_definition(source, "get_inputs"), source.find("\nclass Model")) != std::string::npos)
      problems.insert(file);
  }
  if (workloads.empty()) workloads = std::move(problems);
  return {workloads.begin(), workloads.end()};
}

bool sets_own_sizes(const fs::path& file) {
  return find_definition(read_source(file), "make_inputs") == std::string::npos;
}

int line_of_run(const fs::path& file) {
  const std::string source = read_source(file);
  std::size_t start = find_definition(source, "run");
  for (const char* other_form : {"\nclass ModelNew", "\nclass Model"}) {
    if (start == std::string::npos) start = source.find(other_form);
  }
  return start == std::string::npos ? 1
                                    : static_cast<int>(std::ranges::count(source.substr(0, start + 1), '\n'));
}

}  // namespace kernel_gate
