#include "gate/revision/distributions.hpp"

#include <algorithm>

#include "gate/revision/requirements.hpp"
#include "gate/system/json.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

constexpr std::size_t largest_record_bytes = std::size_t{16} << 20U;

}  // namespace

std::set<fs::path> Distribution::top_level() const {
  std::set<fs::path> entries;
  for (const std::string& line :
       split(read_start(metadata / "RECORD", largest_record_bytes).value_or(""), '\n')) {
    const fs::path file = line.substr(0, line.find(','));
    if (file.extension() == ".py" && file.is_relative() && *file.begin() != "..")
      entries.insert(metadata.parent_path() / *file.begin());
  }
  return entries;
}

bool Distribution::needs(const std::string& name) const {
  const std::string_view field = "Requires-Dist:";
  return std::ranges::any_of(
      split(read_start(metadata / "METADATA", largest_record_bytes).value_or(""), '\n'),
      [&](const std::string& line) {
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
      const nlohmann::json origin =
          parse_json(read_start(entry.path() / "direct_url.json", 65536).value_or(""));
      const std::string commit = text_at(origin, "/vcs_info/commit_id").substr(0, 7);
      found.try_emplace(package_name(stem.substr(0, stem.rfind('-'))),
                        stem.substr(stem.rfind('-') + 1) + (commit.empty() ? "" : " at " + commit),
                        entry.path(), value_at(origin, "/dir_info").is_object());
    }
  }
  return found;
}

}  // namespace kernel_gate
