#include "reporters/kernel_text.hpp"

#include <fmt/format.h>

#include <cmath>

#include "gate/result/units.hpp"

namespace kernel_gate {
namespace {

std::string format_size(std::vector<int> size) {
  while (size.size() > 1 && size.back() == 1) size.pop_back();
  return fmt::format("{}", fmt::join(size, " x "));
}

void add_if_other(std::vector<std::string>& parts, std::string_view what, const std::string& base,
                  const std::string& head) {
  if (base != head) parts.push_back(fmt::format("{} {} to {}", what, base, head));
}

/// What a compiler does behind its user's back.
void add_code_changes(std::vector<std::string>& parts, const Kernel& base, const Kernel& head) {
  if (base.spilled_bytes == 0 && head.spilled_bytes > 0) {
    parts.push_back(fmt::format("{} bytes now spill", head.spilled_bytes));
  } else {
    add_if_other(parts, "spilled bytes", std::to_string(base.spilled_bytes),
                 std::to_string(head.spilled_bytes));
  }
  if (base.float64_instructions == 0 && head.float64_instructions > 0) {
    parts.push_back(
        fmt::format("it now computes in float64 ({})",
                    format_count(static_cast<std::size_t>(head.float64_instructions), "instruction")));
  } else {
    add_if_other(parts, "float64 instructions", std::to_string(base.float64_instructions),
                 std::to_string(head.float64_instructions));
  }
  if ((base.tensor_instructions > 0) != (head.tensor_instructions > 0))
    parts.emplace_back(head.tensor_instructions > 0 ? "it now uses tensor cores"
                                                    : "it no longer uses tensor cores");
}

}  // namespace

std::string describe_kernel_change(const KernelChange& change) {
  constexpr double notable_growth = 0.1;
  const auto& [base, head] = change;
  const bool has_code = !base.code.empty() && !head.code.empty();
  std::vector<std::string> parts;
  add_if_other(parts, "registers", std::to_string(base.registers), std::to_string(head.registers));
  if (has_code) add_code_changes(parts, base, head);
  add_if_other(parts, "grid", format_size(base.grid), format_size(head.grid));
  add_if_other(parts, "block", format_size(base.block), format_size(head.block));
  add_if_other(parts, "shared memory", format_bytes(base.shared_bytes), format_bytes(head.shared_bytes));
  add_if_other(parts, "occupancy", format_share(base.occupancy), format_share(head.occupancy));
  if (has_code &&
      (parts.empty() || std::abs(head.instructions - base.instructions) > notable_growth * base.instructions))
    add_if_other(parts, "instructions", std::to_string(base.instructions), std::to_string(head.instructions));
  if (parts.empty()) parts.emplace_back("its machine code differs");
  return fmt::format("The kernel `{}` {}: {}.", head.name,
                     base.name == head.name ? "changed" : fmt::format("replaced `{}`", base.name),
                     fmt::join(parts, "; "));
}

}  // namespace kernel_gate
