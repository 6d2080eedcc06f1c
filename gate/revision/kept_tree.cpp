#include "gate/revision/kept_tree.hpp"

#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>

#include "gate/system/hash.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

constexpr std::size_t most_kept_trees = 6;
constexpr std::uintmax_t block_bytes = 4096;
// Smaller trees are copied in a moment, and would only push the others out.
constexpr std::uintmax_t least_kept_bytes = 1000 * block_bytes;
constexpr std::uintmax_t most_kept_bytes = std::uintmax_t{2} << 30U;

/// tmpfs, for one, does not stamp a write through a memory map.
bool stamps_every_write(const fs::path& folder) {
  constexpr std::array<std::uint32_t, 5> kinds{EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
                                               F2FS_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC};
  struct statfs system {};
  return statfs(folder.c_str(), &system) == 0 &&
         std::ranges::count(kinds, static_cast<std::uint32_t>(system.f_type)) > 0;
}

bool is_worth_keeping(const KnownFiles& known) {
  std::uintmax_t bytes = 0;
  for (const auto& [name, file] : known) bytes += std::max(file.size, block_bytes);
  return bytes >= least_kept_bytes && bytes <= most_kept_bytes;
}

/// After a power cut, a file can have its stamp without its content.
std::string list_heading() {
  return "format 1, boot " + read_start("/proc/sys/kernel/random/boot_id", 64).value_or("");
}

void write_list(const fs::path& path, const KnownFiles& known) {
  std::string text = list_heading();
  for (const auto& [name, file] : known) {
    for (const std::string* field : {&name, &file.version, &file.stamp, &file.equal_version})
      text.append(1, '\0').append(field->empty() ? file.version : *field);
  }
  write_file(path, text);
}

KnownFiles read_list(const fs::path& path, const FileVersions& wanted) {
  std::vector<std::string> fields = split(read_start(path, SIZE_MAX).value_or(""), '\0');
  KnownFiles known;
  if (fields.empty() || fields.front() != list_heading()) return known;
  for (std::size_t at = 1; at + 3 < fields.size(); at += 4) {
    const auto file = wanted.find(fields[at]);
    if (file == wanted.end() || file->second != fields[at + 1]) continue;
    known.emplace_hint(
        known.end(), std::move(fields[at]),
        KnownFile{std::move(fields[at + 1]), std::move(fields[at + 2]), std::move(fields[at + 3])});
  }
  return known;
}

bool try_move(const fs::path& from, const fs::path& to) {
  return std::rename(from.c_str(), to.c_str()) == 0;
}

}  // namespace

KeptTree::KeptTree(const fs::path& cache, const fs::path& scratch, const std::string& purpose) {
  if (stamps_every_write(cache) && stamps_every_write(scratch)) place_ = cache / "trees" / hash_text(purpose);
}

KnownFiles KeptTree::take(const fs::path& root, const FileVersions& wanted) const {
  const fs::path parcel = root.string() + ".taken";
  if (place_.empty() || !try_move(place_, parcel)) return {};
  KnownFiles known = read_list(parcel / "files", wanted);
  if (known.empty() || !try_move(parcel / "tree", root)) return {};
  remove_unknown(root, known);
  return known;
}

void KeptTree::put_back(const fs::path& root, KnownFiles known) const {
  if (place_.empty() || !is_worth_keeping(known)) return;
  remove_unknown(root, known);  // Copies of ignored files may hold secrets.
  const fs::path parcel = root.string() + ".kept";
  if (!is_worth_keeping(known) || !fs::create_directory(parcel)) return;
  fs::permissions(parcel, fs::perms::owner_all);
  write_list(parcel / "files", known);
  fs::rename(root, parcel / "tree");
  fs::create_directories(place_.parent_path());
  if (!try_move(parcel, place_)) return;  // Another run's tree is there, or this is another file system.

  const std::vector<fs::path> trees = newest_first(place_.parent_path());
  for (std::size_t index = most_kept_trees; index < trees.size(); ++index)
    try_move(trees[index], fmt::format("{}.old{}", root.native(), index));
}

}  // namespace kernel_gate
