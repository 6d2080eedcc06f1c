#include "gate/audit/row_scanner.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/result/units.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/revision/named_sources.hpp"

namespace kernel_gate {

void RowScanner::scan(const Job& job, const Sides<Origins>& loaded, audit::RowAudit& row_audit) {
  constexpr std::size_t most_shown = 5;
  Sides<std::set<std::string>> files;
  for (const Side side : both_sides) files[side] = sources_of(side, job, loaded[side]);
  const std::size_t count = files.head.size();
  if (count == 0) return;
  const auto text_of = [&](Side side, const std::string& file) {
    return read_start(workspace_.snapshots[side].root / file, largest_source_bytes + 1);
  };
  for (const std::string& file : std::set(files.base)) {
    if (text_of(Side::base, file) == text_of(Side::head, file) && files.head.erase(file) > 0)
      files.base.erase(file);
  }

  std::vector<audit::ScanFinding> known;
  for (const std::string& file : files.base)
    std::ranges::copy(findings_in(Side::base, file), std::back_inserter(known));
  std::vector<std::string> found;
  for (const std::string& file : files.head) {
    for (const audit::ScanFinding& finding : audit::without(findings_in(Side::head, file), known))
      found.push_back(audit::describe(finding, file));
  }
  if (found.empty())
    return row_audit.note(Check::scan, CheckResult::pass, "Nothing new in " + format_count(count, "file"));
  const std::string rest =
      found.size() > most_shown ? fmt::format(", and {} more", found.size() - most_shown) : "";
  found.resize(std::min(found.size(), most_shown));
  audit::reject(Check::scan, fmt::format("{}{}. Mend that, or if it is needed, pass --no-scan",
                                         fmt::join(found, "; "), rest));
}

std::set<std::string> RowScanner::sources_of(Side side, const Job& job, const Origins& loaded) const {
  const fs::path& root = workspace_.snapshots[side].root;
  std::set<std::string> files;
  for (const std::string& name : sources_beside(root / job.path[side]))
    files.insert(fs::path(job.path[side]).parent_path() / name);
  for (const auto& [name, file] : loaded.modules) {
    if (is_within(file, root)) files.insert(file.lexically_normal().lexically_relative(root));
  }
  // A link, or a name that the candidate has made up, must not lead the gate to a file outside.
  std::erase_if(files, [&](const std::string& file) {
    std::error_code error;
    const fs::path real = fs::canonical(root / file, error);
    return !is_source_file(file) || !is_within(real, root) || !fs::is_regular_file(real, error);
  });
  return files;
}

const std::vector<audit::ScanFinding>& RowScanner::findings_in(Side side, const std::string& file) {
  const fs::path path = workspace_.snapshots[side].root / file;
  const auto [entry, is_new] = findings_.try_emplace(path);
  try {
    if (is_new) entry->second = audit::scan_file(path, python_, workspace_.shim_folder());
  } catch (const UsageError&) {
    entry->second = {{.name = file, .reason = "is too large to scan"}};
  }
  // Python says that better, once it runs.
  std::erase_if(entry->second, [](const audit::ScanFinding& finding) { return finding.name == "syntax"; });
  return entry->second;
}

}  // namespace kernel_gate
