#include "gate/check/suite_baselines.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

constexpr std::array outsiders{"torch",       "pytorch", "torch-native", "torch_native", "huggingface",
                               "hf",          "cublas",  "cudnn",        "pil",          "opencv",
                               "torchvision", "apex",    "numpy",        "scipy"};

/// As a value of the sweep, or as a part of pytest's id.
bool names(const std::string& row, std::string_view outsider) {
  const std::string name = lower_case(row) + " ";
  return mentions(name, fmt::format("={} ", outsider)) ||
         std::ranges::any_of(std::array{"[{}]", "[{}-", "-{}-", "-{}]"}, [&](const char* form) {
           return mentions(name, fmt::format(fmt::runtime(form), outsider));
         });
}

/// Compiled code runs unseen, and pytest's fixtures are shared.
bool may_reach_any_row(const std::string& file) {
  return is_native_source(file) || fs::path(file).filename() == "conftest.py";
}

}  // namespace

void skip_baselines(std::vector<Job>& rows, const Sides<Listing>& listings, const Workspace& workspace) {
  const std::set<std::string>& changed = workspace.changes.files;
  if (workspace.may_differ_in_packages() || workspace.has_build() ||
      std::ranges::any_of(changed, may_reach_any_row))
    return;
  const auto is_apart = [&](const std::string& name) {
    const ListedCall& base = *listings.base.find(name);
    const CallTrial& head = listings.head.find(name)->trial;
    return head.foreign_code && head.foreign_code == base.trial.foreign_code &&
           std::ranges::none_of(head.files, [&](const std::string& file) { return changed.contains(file); });
  };
  std::map<Job*, std::string_view> baselines;
  for (Job& row : rows) {
    const std::string name = row.cell.configuration.case_name.value_or("");
    const auto* outsider =
        std::ranges::find_if(outsiders, [&](const char* each) { return names(name, each); });
    if (row.is_runnable() && outsider != outsiders.end() && is_apart(name)) baselines[&row] = *outsider;
  }
  if (std::ssize(baselines) == std::ranges::count_if(rows, &Job::is_runnable)) return;
  for (const auto& [row, outsider] : baselines) {
    row->give_up(
        Status::untouched,
        fmt::format("Rows for `{}` are skipped where they use none of the repository's library", outsider));
  }
}

}  // namespace kernel_gate
