#include "gate/worker/kernel_name.hpp"

#include <cxxabi.h>

#include <memory>

#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

/// Drops what lies deeper than `depth` angle brackets.
std::string shallow(std::string_view name, int depth) {
  std::string kept;
  int level = 0;
  for (const char letter : name) {
    level += letter == '<' ? 1 : 0;
    if (level <= depth) kept += letter;
    level -= letter == '>' ? 1 : 0;
  }
  return kept;
}

}  // namespace

std::string kernel_name(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), &std::free);
  if (!demangled) return symbol;
  std::string name = demangled.get();
  for (const char* noise : {"void ", "(anonymous namespace)::", "at::native::"})
    name = replace_all(name, noise, "");
  // The arguments start at the first parenthesis outside the template's.
  int level = 0;
  for (std::size_t index = 0; index < name.size(); ++index) {
    level += static_cast<int>(name[index] == '<') - static_cast<int>(name[index] == '>');
    if (level == 0 && name[index] == '(') name.resize(index);
  }
  constexpr std::size_t longest = 100;
  for (int depth = 2; depth >= 0 && name.size() > longest; --depth) name = shallow(name, depth);
  return name;
}

}  // namespace kernel_gate
