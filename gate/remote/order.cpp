#include "gate/remote/order.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sodium.h>

#include "gate/execute/packing.hpp"
#include "gate/execute/travel.hpp"
#include "gate/system/interrupt.hpp"

namespace kernel_gate {

FIELDS(Changes, files, renames)

namespace remote {

FIELDS(ListedFile, name, kind, content)
FIELDS(ListedTree, pages, absent_submodules, missing)
FIELDS(Cargo, trees, changes, ignored, candidate_files)

std::string pack(const Order& order) {
  return pack_as("an order", std::vector{kernel_gate::pack(order.task), pack_as("cargo", order.cargo)});
}

Order unpack_order(std::string_view bytes) {
  const auto parts = unpack_as<std::vector<std::string>>("an order", bytes);
  return {unpack_task(parts.at(0)), unpack_as<Cargo>("cargo", parts.at(1))};
}

std::string pack(const std::vector<ListedFile>& page) {
  return pack_as("names", page);
}

std::vector<ListedFile> unpack_page(std::string_view bytes) {
  return unpack_as<std::vector<ListedFile>>("names", bytes);
}

std::string digest_of(const fs::path& file) {
  constexpr std::size_t chunk_bytes = std::size_t{1} << 20U;
  [[maybe_unused]] static const int picks_fastest_code = sodium_init();
  const Descriptor source(open(file.c_str(), O_RDONLY | O_CLOEXEC));
  if (!source) throw_system_error("read " + file.string());
  std::array<unsigned char, crypto_generichash_BYTES> digest{};
  crypto_generichash_state state;
  crypto_generichash_init(&state, nullptr, 0, digest.size());
  const std::size_t size = source.file_size();
  for (std::size_t offset = 0; offset < size; offset += chunk_bytes) {
    throw_if_interrupted();
    const std::string chunk = source.read_at(offset, std::min(chunk_bytes, size - offset));
    crypto_generichash_update(&state, reinterpret_cast<const unsigned char*>(chunk.data()), chunk.size());
  }
  crypto_generichash_final(&state, digest.data(), digest.size());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace remote
}  // namespace kernel_gate
