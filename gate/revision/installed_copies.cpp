#include "gate/revision/installed_copies.hpp"

#include <set>

#include "gate/revision/distributions.hpp"
#include "gate/revision/requirements.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

/// The first `name = "x"` of a pyproject.toml, setup.cfg or setup() call.
std::string declared_name(std::string text) {
  for (const char* section : {"[project]", "[tool.poetry]", "[metadata]", "setup("}) {
    const auto start = text.find(section);
    if (start == std::string::npos) continue;
    text = replace_all(text.substr(start), " ", "");
    for (auto key = text.find("name="); key != std::string::npos; key = text.find("name=", key + 1)) {
      if (std::string_view("\n\t(,").find(text[key - 1]) == std::string_view::npos) continue;
      const std::string value =
          text.substr(std::min(text.find_first_not_of("\"'", key + 5), text.size()), 200);
      return package_name(trim(value.substr(0, value.find_first_of("\"',)\r\n"))));
    }
    break;
  }
  return "";
}

// Only the root's project counts by name: one further down may be a vendored copy of something installed.
std::set<std::string> project_names(const Snapshot& snapshot) {
  std::set<std::string> names;
  for (const char* folder : {"", "python"}) {
    for (const char* file : {"pyproject.toml", "setup.cfg", "setup.py"}) {
      names.insert(declared_name(read_metadata(snapshot.root / folder / file)));
    }
  }
  names.erase("");
  return names;
}

bool has_name_among(const std::set<std::string>& names, const fs::path& entry) {
  const std::string name = entry.stem();
  return names.contains(
      package_name(entry.extension() == ".egg-link" ? name : name.substr(0, name.find('-'))));
}

// Editable installs leave only helpers in the environment, such as `__editable___pkg_finder.py`.
bool is_project_code(const fs::path& file) {
  const std::string name = file.filename();
  const bool is_code = file.extension() == ".py" || name.find(".so") != std::string::npos;
  return is_code && *file.begin() != ".." && file.string().find("editable") == std::string::npos;
}

}  // namespace

InstalledCopies find_installed_copies(const Interpreter& interpreter, const fs::path& repository,
                                      const Snapshot& snapshot) {
  const std::set<std::string> names = project_names(snapshot);
  InstalledCopies copies;
  const auto add = [&](const fs::path& folder, const std::vector<std::string>& files) {
    for (const fs::path file : files) {
      if (is_project_code(file)) copies.emplace(folder / file, file);
    }
  };
  for (const fs::path& folder : interpreter.search_path) {
    std::error_code error;
    if (!fs::is_directory(folder, error)) continue;
    if (folder.extension() == ".egg" && has_name_among(names, folder)) add(folder, list_files(folder));
    for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
      const fs::path& path = entry->path();
      if (path.extension() != ".dist-info" && path.extension() != ".egg-info") continue;
      if (has_name_among(names, path) || is_within(source_folder(path), repository))
        add(folder, recorded_files(path));
    }
  }
  return copies;
}

std::vector<fs::path> find_other_checkouts(const Interpreter& interpreter, const Git& repository,
                                           const Snapshot& snapshot) {
  std::vector<fs::path> folders;
  for (const std::string& line :
       split(repository.ask({"worktree", "list", "--porcelain"}).value_or(""), '\n')) {
    if (line.starts_with("worktree ")) folders.emplace_back(line.substr(line.find(' ') + 1));
  }
  const std::set<std::string> names = project_names(snapshot);
  for (const fs::path& site : interpreter.site_folders) {
    std::error_code error;
    for (fs::directory_iterator entry(site, error), end; entry != end; entry.increment(error)) {
      if (!has_name_among(names, entry->path())) continue;
      const bool is_link = entry->path().extension() == ".egg-link";
      const std::string link = is_link ? read_metadata(entry->path()) : "";
      folders.push_back(is_link ? fs::path(link.substr(0, link.find('\n'))) : source_folder(entry->path()));
    }
  }
  std::erase_if(folders,
                [&](const fs::path& folder) { return folder.empty() || folder == repository.root(); });
  return folders;
}

bool has_most_of(const fs::path& folder, const std::vector<std::string>& files) {
  constexpr std::size_t most_looks = 100;
  const std::size_t looks = std::min(files.size(), most_looks);
  std::size_t found = 0;
  for (std::size_t look = 0; look < looks; ++look)
    found += entry_exists(folder / files[look * files.size() / looks]) ? 1 : 0;
  // Any two projects have a README and a licence.
  return 3 * found > 2 * looks;
}

std::optional<fs::path> find_imported_checkout(const Interpreter& interpreter,
                                               const std::vector<std::string>& files) {
  std::vector<fs::path> sources = interpreter.search_path;
  for (const auto& [name, distribution] : list_distributions(interpreter.site_folders)) {
    if (distribution.is_local) sources.push_back(source_folder(distribution.metadata));
  }
  for (const fs::path& source : sources) {
    if (is_within_any(source, interpreter.prefixes) || is_within_any(source, interpreter.site_folders))
      continue;
    for (fs::path folder = source; folder.has_relative_path(); folder = folder.parent_path()) {
      if (has_most_of(folder, files)) return fs::canonical(folder);
    }
  }
  return std::nullopt;
}

}  // namespace kernel_gate
