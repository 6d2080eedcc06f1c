#include "gate/revision/outward_links.hpp"

#include <algorithm>
#include <set>

#include "gate/system/write_guard.hpp"

namespace kernel_gate {
namespace {

/// Programs write to these by their absolute paths, even where they lie in the checkout.
std::vector<fs::path> named_caches() {
  std::vector<fs::path> caches{"/dev", "/proc", "/sys"};
  for (const char* name :
       {"HF_HOME", "HF_HUB_CACHE", "HF_DATASETS_CACHE", "TRANSFORMERS_CACHE", "TORCH_HOME",
        "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "CUDA_CACHE_PATH", "CUPY_CACHE_DIR", "NUMBA_CACHE_DIR",
        "CCACHE_DIR", "PIP_CACHE_DIR", "UV_CACHE_DIR", "XDG_CACHE_HOME"}) {
    if (const auto folder = environment_variable(name); folder && folder->starts_with('/'))
      caches.push_back(final_target(*folder));
  }
  if (const auto home = environment_variable("HOME")) caches.push_back(final_target(*home + "/.cache"));
  return caches;
}

bool holds_any(const fs::path& folder, const std::vector<fs::path>& paths) {
  return std::ranges::any_of(paths, [&](const fs::path& path) { return is_within(path, folder); });
}

/// Few enough for a mount each: a data set may be thousands of links. None holds one of `spared`.
std::vector<fs::path> covering_places(std::set<fs::path> places, const std::vector<fs::path>& spared) {
  constexpr std::size_t most_places = 256;
  while (true) {
    std::vector<fs::path> outermost;
    for (const fs::path& place : places) {
      if (!holds_any(place, spared) && (outermost.empty() || !is_within(place, outermost.back())))
        outermost.push_back(place);
    }
    if (outermost.size() <= most_places) return outermost;
    places.clear();
    for (const fs::path& place : outermost)
      places.insert(holds_any(place.parent_path(), spared) ? place : place.parent_path());
    if (std::ranges::equal(places, outermost)) return outermost;
  }
}

std::vector<std::string> links_leaving(const Snapshot& snapshot, const std::vector<fs::path>& own_folders) {
  std::vector<std::string> names = list_links(snapshot.root);
  std::erase_if(names, [&](const std::string& name) {
    return is_within_any(final_target(snapshot.root / name), own_folders);
  });
  return names;
}

WriteGuard guard_over(const fs::path& repository, std::set<fs::path> elsewhere,
                      const std::vector<fs::path>& writable) {
  std::vector<fs::path> spared = writable;
  spared.push_back(repository);
  WriteGuard guard{.method = WriteGuard::available(),
                   .read_only = covering_places(std::move(elsewhere), spared)};
  guard.read_only.push_back(repository);  // A linked folder elsewhere may hold a link back.
  for (const fs::path& folder : writable) {
    if (is_within(folder, repository)) guard.writable.push_back(folder);
  }
  return guard;
}

}  // namespace

fs::path final_target(fs::path path) {
  constexpr int most_links = 40;
  std::error_code error;
  for (int links = 0; links < most_links && fs::is_symlink(path, error); ++links)
    path = path.parent_path() / fs::read_symlink(path, error);
  const fs::path resolved = fs::weakly_canonical(path, error);
  return error ? path.lexically_normal() : resolved;
}

void relocate_link(const std::string& link, const fs::path& original_root, const fs::path& copy_root) {
  const fs::path folder = (original_root / link).parent_path();
  fs::path target = (folder / fs::read_symlink(copy_root / link)).lexically_normal();
  if (!is_within(target, original_root) && is_within(final_target(target), original_root))
    target = final_target(target);
  fs::remove(copy_root / link);
  fs::create_symlink(is_within(target, original_root) ? target.lexically_relative(folder) : target,
                     copy_root / link);
}

std::shared_ptr<const WriteGuard> guard_outward_links(const std::vector<Snapshot*>& snapshots,
                                                      const fs::path& repository,
                                                      std::vector<fs::path> own_folders) {
  std::vector<fs::path> caches = named_caches();
  std::erase_if(caches, [&](const fs::path& cache) { return is_within(repository, cache); });

  bool needs_guard = false;
  std::set<fs::path> elsewhere;
  for (Snapshot* snapshot : snapshots) {
    for (const std::string& name : links_leaving(*snapshot, own_folders)) {
      const fs::path target = final_target(snapshot->root / name);
      const bool is_cache = is_within_any(target, caches);
      if (!is_within(target, repository) && !is_within(repository, target)) {
        if (!is_cache && entry_exists(target)) elsewhere.insert(target);
      } else if (is_cache || WriteGuard::available() == WriteGuard::Method::none) {
        fs::remove(snapshot->root / name);
        std::erase(snapshot->files, name);
        if (!is_cache) snapshot->withheld.push_back(name);
      } else {
        needs_guard = true;
        if (is_within(target, repository))
          std::erase_if(caches, [&](const fs::path& cache) { return is_within(cache, target); });
      }
    }
  }
  if (!needs_guard && elsewhere.empty()) return nullptr;

  own_folders.insert(own_folders.end(), caches.begin(), caches.end());
  return std::make_shared<const WriteGuard>(guard_over(repository, std::move(elsewhere), own_folders));
}

}  // namespace kernel_gate
