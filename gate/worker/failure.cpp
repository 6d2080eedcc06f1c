#include "gate/worker/failure.hpp"

#include <algorithm>
#include <array>

#include "gate/system/text.hpp"

namespace kernel_gate {

bool mentions_memory(const std::string& error) {
  const std::string text = lower_case(error);
  return std::ranges::any_of(std::array{"memoryerror", "out of memory", "allocate memory", "bad_alloc"},
                             [&](const char* words) { return text.find(words) != std::string::npos; });
}

}  // namespace kernel_gate
