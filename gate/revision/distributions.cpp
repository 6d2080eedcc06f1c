#include "gate/revision/distributions.hpp"

#include <algorithm>

#include "gate/revision/requirements.hpp"
#include "gate/system/http.hpp"
#include "gate/system/json.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

nlohmann::json origin_of(const fs::path& metadata_folder) {
  return parse_json(read_metadata(metadata_folder / "direct_url.json"));
}

}  // namespace

std::string read_metadata(const fs::path& file) {
  constexpr std::size_t largest_bytes = std::size_t{16} << 20U;
  return read_start(file, largest_bytes).value_or("");
}

std::vector<std::string> recorded_files(const fs::path& metadata_folder) {
  std::vector<std::string> files;
  for (const std::string& line : split(read_metadata(metadata_folder / "RECORD"), '\n')) {
    files.push_back(line.substr(0, line.find(',')));
  }
  for (const std::string& line : split(read_metadata(metadata_folder / "installed-files.txt"), '\n')) {
    files.push_back((metadata_folder.filename() / line).lexically_normal());
  }
  return files;
}

fs::path source_folder(const fs::path& metadata_folder) {
  const nlohmann::json origin = origin_of(metadata_folder);
  const std::string url = text_at(origin, "/url");
  constexpr std::string_view scheme = "file://";
  if (value_at(origin, "/archive_info").is_object() || !url.starts_with(scheme)) return {};
  std::error_code ignored;
  return fs::weakly_canonical(percent_decoded(url.substr(scheme.size())), ignored);
}

std::set<fs::path> Distribution::top_level() const {
  std::set<fs::path> entries;
  for (const fs::path file : recorded_files(metadata)) {
    if (file.extension() == ".py" && file.is_relative() && *file.begin() != "..")
      entries.insert(metadata.parent_path() / *file.begin());
  }
  return entries;
}

bool Distribution::needs(const std::string& name) const {
  const std::string_view field = "Requires-Dist:";
  return std::ranges::any_of(split(read_metadata(metadata / "METADATA"), '\n'), [&](const std::string& line) {
    return line.starts_with(field) && !mentions(line, "extra") &&
           read_requirement(line.substr(field.size())).value_or(Requirement{}).name == name;
  });
}

Distributions list_distributions(const std::vector<fs::path>& folders) {
  Distributions found;
  for (const fs::path& folder : folders) {
    std::error_code absent;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
      const std::string stem = entry.path().stem();
      if (entry.path().extension() != ".dist-info" || !mentions(stem, "-")) continue;
      const nlohmann::json origin = origin_of(entry.path());
      const std::string commit = text_at(origin, "/vcs_info/commit_id").substr(0, 7);
      found.try_emplace(package_name(stem.substr(0, stem.rfind('-'))),
                        stem.substr(stem.rfind('-') + 1) + (commit.empty() ? "" : " at " + commit),
                        entry.path(), value_at(origin, "/dir_info").is_object());
    }
  }
  return found;
}

}  // namespace kernel_gate
