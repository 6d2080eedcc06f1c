#include "gate/remote/object_store.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>

#include "gate/result/usage_error.hpp"
#include "gate/system/file_copy.hpp"
#include "gate/system/interrupt.hpp"

namespace kernel_gate::remote {
namespace {

bool has_content(const ListedFile& file) {
  return file.kind == ListedFile::Kind::plain || file.kind == ListedFile::Kind::program;
}

bool is_older_than(const fs::path& file, std::chrono::days age) {
  std::error_code gone;
  return fs::last_write_time(file, gone) < fs::file_time_type::clock::now() - age;
}

}  // namespace

fs::path ObjectStore::path_of(const std::string& digest) const {
  return cache_ / "received" / digest.substr(0, 2) / digest.substr(2);
}

// A power cut, or a workload, may have altered it.
bool ObjectStore::keep_if_intact(const std::string& digest) const {
  const fs::path path = path_of(digest);
  return utimensat(AT_FDCWD, path.c_str(), nullptr, 0) == 0 && digest_of(path) == digest;
}

void ObjectStore::fetch(const std::set<std::string>& digests) {
  const std::scoped_lock lock(fetching_);
  std::vector<std::string> wanted;
  std::ranges::copy_if(digests, std::back_inserter(wanted),
                       [&](const std::string& digest) { return !keep_if_intact(digest); });
  if (wanted.empty()) return;
  fs::create_directories(cache_ / "received");
  fs::permissions(cache_ / "received", fs::perms::owner_all);
  line_.send(Kind::wants, fmt::format("{}", fmt::join(wanted, "\n")));
  for (const std::string& digest : wanted) receive(digest);
}

void ObjectStore::receive(const std::string& digest) {
  const fs::path path = path_of(digest);
  fs::create_directories(path.parent_path());
  std::string partial = path.string() + ".XXXXXX";
  try {
    const Descriptor file(mkostemp(partial.data(), O_CLOEXEC));
    for (std::string piece; !(piece = line_.receive().body).empty();) {
      if (!file.write_all(piece))
        throw UsageError(
            fmt::format("The files do not fit into {}. Make room, or set KERNEL_GATE_CACHE in `setup`.",
                        cache_.string()));
    }
    if (digest_of(partial) != digest)
      throw UsageError("A file changed while it was being sent. Run it again.");
    fs::rename(partial, path);
  } catch (...) {
    remove_tree(partial);
    throw;
  }
}

std::vector<ListedFile> ObjectStore::read(const Pages& pages) {
  fetch({pages.begin(), pages.end()});
  std::vector<ListedFile> files;
  for (const std::string& page : pages)
    std::ranges::move(unpack_page(read_start(path_of(page), SIZE_MAX).value()), std::back_inserter(files));
  return files;
}

void ObjectStore::write(const std::vector<ListedFile>& files, const fs::path& root) {
  std::set<std::string> digests;
  for (const ListedFile& file : files) {
    if (has_content(file)) digests.insert(file.content);
  }
  fetch(digests);
  for (const ListedFile& file : files) {
    throw_if_interrupted();
    const fs::path target = root / file.name;
    if (file.kind > ListedFile::Kind::link) continue;
    fs::create_directories(target.parent_path());
    if (!has_content(file)) {
      fs::create_symlink(file.content, target);
      continue;
    }
    if (std::uintmax_t room = UINTMAX_MAX; !copy_within(path_of(file.content), target, room))
      throw_system_error("write " + target.string());
    fs::permissions(target, static_cast<fs::perms>(file.kind == ListedFile::Kind::program ? 0755 : 0644));
  }
}

void ObjectStore::prune() const {
  const fs::path mark = cache_ / "received.pruned";
  if (!is_older_than(mark, std::chrono::days(1))) return;
  write_file(mark, "");
  for (const fs::path& folder : {cache_ / "received", cache_ / "programs"}) {
    std::error_code gone;
    for (fs::recursive_directory_iterator entry(folder, gone), end; entry != end; entry.increment(gone)) {
      if (entry->is_regular_file(gone) && is_older_than(*entry, std::chrono::days(14)))
        fs::remove(*entry, gone);
    }
  }
}

}  // namespace kernel_gate::remote
