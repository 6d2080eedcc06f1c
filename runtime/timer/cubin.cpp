#include "runtime/timer/cubin.hpp"

#include <elf.h>

#include <algorithm>
#include <array>

#include "gate/system/hash.hpp"

namespace kernel_gate::timer {
namespace {

// NVIDIA does not publish these. tests/runtime/test_cubin.py holds them against its disassembler.
constexpr std::size_t instruction_bytes = 16;
constexpr unsigned opcode_mask = 0x1ff;
constexpr std::array float64_opcodes{0x28U, 0x29U, 0x2aU, 0x2bU, 0x3fU};  // DMUL DADD DSETP DFMA DMMA
// IMMA HMMA DMMA QMMA, Blackwell's UTCxMMA, and Hopper's HGMMA IGMMA QGMMA
constexpr std::array tensor_opcodes{0x37U, 0x3cU, 0x3fU, 0x7aU, 0x1eaU, 0x1f0U, 0x1f1U, 0x1f3U};
constexpr std::uint8_t stack_size_attribute = 0x12;
constexpr std::uint8_t format_with_payload = 4;

/// The head of an entry in the section `.nv.info`.
struct Attribute {
  std::uint8_t format;
  std::uint8_t kind;
  std::uint16_t payload_bytes;
};

std::string_view part_of(std::string_view bytes, std::uint64_t offset, std::uint64_t size) {
  return bytes.substr(std::min<std::uint64_t>(offset, bytes.size()), size);
}

/// What lies past the end reads as zeros.
template <typename Item>
Item read_at(std::string_view bytes, std::uint64_t offset) {
  Item item{};
  part_of(bytes, offset, sizeof item).copy(reinterpret_cast<char*>(&item), sizeof item);
  return item;
}

std::string_view name_at(std::string_view names, std::uint64_t offset) {
  const std::string_view rest = part_of(names, offset, std::string_view::npos);
  return rest.substr(0, rest.find('\0'));
}

KernelCode read_code(std::string_view text) {
  KernelCode code{hash_text(text)};
  for (std::size_t offset = 0; offset < text.size(); offset += instruction_bytes) {
    const unsigned opcode = read_at<std::uint16_t>(text, offset) & opcode_mask;
    ++code.instructions;
    code.float64_instructions += static_cast<std::int32_t>(std::ranges::count(float64_opcodes, opcode));
    code.tensor_instructions += static_cast<std::int32_t>(std::ranges::count(tensor_opcodes, opcode));
  }
  return code;
}

void add_stack_sizes(std::map<std::string, KernelCode>& kernels,
                     std::map<std::string_view, std::string_view>& sections) {
  const std::string_view attributes = sections[".nv.info"];
  for (std::size_t offset = 0; offset < attributes.size();) {
    const auto attribute = read_at<Attribute>(attributes, offset);
    offset += sizeof attribute;
    if (attribute.format != format_with_payload) continue;
    const auto [index, bytes] = read_at<std::array<std::uint32_t, 2>>(attributes, offset);
    offset += attribute.payload_bytes;
    if (attribute.kind != stack_size_attribute) continue;
    const auto symbol = read_at<Elf64_Sym>(sections[".symtab"], index * sizeof(Elf64_Sym));
    const auto kernel = kernels.find(std::string(name_at(sections[".strtab"], symbol.st_name)));
    // Recursion makes it -1.
    if (kernel != kernels.end()) kernel->second.local_bytes = std::max(0, static_cast<std::int32_t>(bytes));
  }
}

}  // namespace

std::map<std::string, KernelCode> read_cubin(std::string_view bytes) {
  const auto header = read_at<Elf64_Ehdr>(bytes, 0);
  if (!bytes.starts_with(ELFMAG) || header.e_machine != EM_CUDA) return {};
  const auto section_at = [&](std::uint64_t index) {
    const auto section = read_at<Elf64_Shdr>(bytes, header.e_shoff + index * sizeof(Elf64_Shdr));
    return std::pair(section.sh_name, part_of(bytes, section.sh_offset, section.sh_size));
  };
  const std::string_view names = section_at(header.e_shstrndx).second;
  std::map<std::string_view, std::string_view> sections;
  for (std::uint64_t index = 0; index < header.e_shnum; ++index) {
    const auto [name, content] = section_at(index);
    sections.emplace(name_at(names, name), content);
  }
  constexpr std::string_view code_prefix = ".text.";
  std::map<std::string, KernelCode> kernels;
  for (const auto& [name, content] : sections) {
    if (name.starts_with(code_prefix)) kernels.emplace(name.substr(code_prefix.size()), read_code(content));
  }
  add_stack_sizes(kernels, sections);
  return kernels;
}

}  // namespace kernel_gate::timer
