#include "gate/system/hash.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "gate/system/files.hpp"
#include "gate/system/interrupt.hpp"

namespace kernel_gate {
namespace {

std::string hash_file(const fs::path& path) {
  constexpr std::size_t chunk_bytes = std::size_t{1} << 22U;
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw_system_error("read " + path.string());
  const std::size_t size = file.file_size();
  std::string chunks;
  for (std::size_t offset = 0; offset < size; offset += chunk_bytes) {
    throw_if_interrupted();
    chunks += hash_text(file.read_at(offset, std::min(chunk_bytes, size - offset)));
  }
  return chunks;
}

}  // namespace

std::string hash_text(std::string_view text) {
  const XXH128_hash_t hash = XXH3_128bits(text.data(), text.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string hash_files(const fs::path& root, const std::vector<std::string>& files) {
  std::string hashes;
  for (const std::string& file : files)
    hashes.append(file).append(hash_text(read_start(root / file, std::string::npos).value_or("")));
  return hashes;
}

std::string hash_tree(const fs::path& root) {
  std::string listing;
  for (const std::string& name : list_files(root)) {
    const fs::path path = root / name;
    listing += name + '\0';
    if (fs::is_symlink(path)) {
      listing += "link " + fs::read_symlink(path).string() + '\0';
    } else {
      const bool executable = (fs::status(path).permissions() & fs::perms::owner_exec) != fs::perms::none;
      listing += (executable ? "program " : "file ") + hash_file(path) + '\0';
    }
  }
  return hash_text(listing);
}

}  // namespace kernel_gate
