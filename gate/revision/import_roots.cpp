#include "gate/revision/import_roots.hpp"

#include <algorithm>
#include <set>

namespace kernel_gate {
namespace {

/// The shallowest folder that holds `file`, such as "pkg/__init__.py", and is no package itself.
std::optional<fs::path> find_source_folder(const Snapshot& snapshot, const std::string& file) {
  std::optional<std::string> best;
  for (const std::string& candidate : snapshot.files) {
    if (!("/" + candidate).ends_with("/" + file)) continue;
    const std::string folder = candidate.substr(0, candidate.size() - file.size());
    if (!folder.empty() && snapshot.has(folder + "__init__.py")) continue;
    if (!best || std::ranges::count(folder, '/') < std::ranges::count(*best, '/')) best = folder;
  }
  return best ? std::optional((snapshot.root / *best).parent_path()) : std::nullopt;
}

}  // namespace

std::vector<fs::path> find_import_roots(const Snapshot& snapshot, const std::vector<std::string>& python_path,
                                        const InstalledCopies& installed) {
  std::vector<fs::path> roots;
  const auto add = [&](const fs::path& folder) {
    if (fs::is_directory(folder) && std::ranges::find(roots, folder) == roots.end()) roots.push_back(folder);
  };
  for (const std::string& folder : python_path) add(folder == "." ? snapshot.root : snapshot.root / folder);
  add(snapshot.root);
  add(snapshot.root / "src");

  std::set<fs::path> placed_packages;
  for (const auto& [unused, file] : installed) {
    if (placed_packages.contains(*file.begin())) continue;
    if (const auto folder = find_source_folder(snapshot, file)) {
      add(*folder);
      placed_packages.insert(*file.begin());
    }
  }
  return roots;
}

}  // namespace kernel_gate
