#include "gate/revision/ignored_files.hpp"

#include <algorithm>

#include "gate/revision/outward_links.hpp"
#include "gate/system/file_copy.hpp"
#include "gate/system/interrupt.hpp"

namespace kernel_gate {
namespace {

constexpr std::size_t most_entries_in_folder = 20'000;
constexpr std::uintmax_t most_copied_bytes = std::uintmax_t{512} << 20U;

bool is_binary(const fs::path& file) {
  static const std::set<std::string> extensions{".so",    ".o",      ".a",   ".pyc", ".pyd",
                                                ".cubin", ".fatbin", ".ptx", ".whl", ".egg"};
  if (extensions.contains(file.extension())) return true;
  const std::string start = read_start(file, 7).value_or("");
  return start.starts_with("\177ELF") || start == "!<arch>";
}

bool belongs_to_a_tool(const fs::path& folder) {
  static const std::set<std::string> names{".git", "__pycache__", "node_modules",  "CMakeFiles",  ".tox",
                                           ".nox", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".pixi"};
  return names.contains(folder.filename()) || entry_exists(folder / "pyvenv.cfg") ||
         entry_exists(folder / "conda-meta");
}

struct Search {
  fs::path repository;
  const std::vector<fs::path>& left_out;
  IgnoredFiles found;
  std::size_t entries_left = 0;

  /// False once there are too many entries.
  bool visit(const fs::path& path) {
    throw_if_interrupted();
    if (entries_left == 0) return false;
    --entries_left;
    std::error_code error;
    if (!fs::is_directory(fs::symlink_status(path, error))) {
      const bool is_file = fs::is_regular_file(path, error);
      if (is_file || fs::is_directory(path, error)) {
        (is_file && is_binary(path) ? found.binaries : found.data)
            .push_back(path.lexically_relative(repository));
      }
      return true;
    }
    if (belongs_to_a_tool(path) || std::ranges::find(left_out, path) != left_out.end()) return true;
    for (fs::directory_iterator entry(path, error), end; entry != end; entry.increment(error)) {
      if (!visit(entry->path())) return false;
    }
    return true;
  }
};

/// Whether something can be added at `name` without passing through a file or a link.
bool has_room(const fs::path& root, const fs::path& name) {
  for (fs::path parent = name.parent_path(); !parent.empty(); parent = parent.parent_path()) {
    if (entry_exists(root / parent) && !fs::is_directory(fs::symlink_status(root / parent))) return false;
  }
  return !entry_exists(root / name);
}

}  // namespace

bool is_version_file(const fs::path& file) {
  return file.filename() == "_version.py" || file.filename() == "version.py" ||
         file.filename() == "__version__.py";
}

IgnoredFiles find_ignored_files(const Git& repository, const std::vector<fs::path>& left_out,
                                bool are_links_read_only) {
  std::vector<std::string> entries = list_working_files(repository, {"--others", "--ignored", "--directory"});
  std::ranges::sort(entries);
  Search search{.repository = repository.root(), .left_out = left_out};
  std::string previous;
  for (std::string& entry : entries) {
    if (entry.ends_with('/')) entry.pop_back();
    if (is_within(entry, previous)) continue;  // Git lists both a folder of ignored files and the files.
    previous = entry;
    const std::size_t listed = search.found.data.size();
    search.entries_left = are_links_read_only ? most_entries_in_folder : SIZE_MAX;
    if (search.visit(repository.root() / entry)) continue;
    search.found.data.resize(listed);
    search.found.data.push_back(entry);
  }
  return std::move(search.found);
}

std::uintmax_t room_for_copies(const fs::path& scratch, bool are_links_read_only) {
  const std::uintmax_t share = fs::space(scratch).available / 3;  // The last third is for the workloads.
  return are_links_read_only ? std::min(share, most_copied_bytes) : share;
}

std::set<std::string> share_ignored_data(const IgnoredFiles& ignored, const fs::path& repository,
                                         const fs::path& root, std::uintmax_t room) {
  std::vector<std::pair<std::uintmax_t, std::string>> by_size;
  for (const std::string& name : ignored.data) {
    std::error_code is_folder;  // Gives the greatest size.
    by_size.emplace_back(fs::file_size(repository / name, is_folder), name);
  }
  std::ranges::sort(by_size);

  std::set<std::string> shared;
  for (const auto& [size, name] : by_size) {
    throw_if_interrupted();
    if (!has_room(root, name)) continue;
    const fs::path source = repository / name;
    fs::create_directories((root / name).parent_path());
    if (fs::is_symlink(source)) {
      copy_entry(source, root / name);
      relocate_link(name, repository, root);
    } else if (!copy_within(source, root / name, room)) {
      fs::create_symlink(source, root / name);
    }
    shared.insert(name);
  }
  return shared;
}

}  // namespace kernel_gate
