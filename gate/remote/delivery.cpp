#include "gate/remote/delivery.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "gate/revision/installed_copies.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::remote {

Located adopt_python(const Located& python, const fs::path& repository) {
  const bool is_gone = python.where == unnamed_interpreter && access(python.value.c_str(), X_OK) != 0;
  return is_gone ? choose_python(Side::head, {}, {}, repository) : python;
}

Delivery::Delivery(Order order, ObjectStore& store)
    : task_(std::move(order.task)),
      cargo_(std::move(order.cargo)),
      store_(store),
      name_("sent from " + task_.repository.string()) {
  adopt_paths();
  if (!task_.rivals) return;
  const fs::path folder = scratch_.path() / "candidate";
  store_.write(store_.read(cargo_.candidate_files), folder);
  for (auto& [name, source] : task_.rivals->candidate_files) source = folder / name;
}

void Delivery::adopt_paths() {
  fs::create_directory(sent_folder_);
  const bool has_folder = access((task_.repository / "").c_str(), R_OK | X_OK) == 0;
  task_.repository = has_folder ? fs::canonical(task_.repository) : sent_folder_;
  for (const Side side : both_sides)
    task_.trees[side].python = adopt_python(task_.trees[side].python, task_.repository);
  task_.repository = find_clone().value_or(task_.repository);
  if (task_.sandbox && !cargo_.ignored.empty()) task_.sandbox->readable.push_back(sent_folder_);
}

std::optional<fs::path> Delivery::find_clone() {
  std::vector<std::string> names;
  for (const ListedFile& file : store_.read(cargo_.trees.base.pages)) names.push_back(file.name);
  if (has_most_of(task_.repository, names)) return std::nullopt;
  return find_imported_checkout(inspect_interpreter(task_.trees.head.python, task_.repository), names);
}

Snapshot Delivery::take(Side side, const fs::path& root, const std::vector<fs::path>& /*left_out*/,
                        const KeptTree& kept) {
  const ListedTree& tree = cargo_.trees[side];
  std::vector<ListedFile> files = store_.read(tree.pages);
  FileVersions versions;
  for (const auto& [name, kind, content] : files)
    versions[name] =
        kind == ListedFile::Kind::link ? "" : content + (kind == ListedFile::Kind::program ? "x" : "");
  Snapshot snapshot = snapshot_files(std::move(versions), root, kept, [&](const FileVersions& lacking) {
    std::erase_if(files, [&](const ListedFile& file) { return !lacking.contains(file.name); });
    store_.write(files, root);
  });
  snapshot.absent_submodules = tree.absent_submodules;
  snapshot.missing = tree.missing;
  return snapshot;
}

IgnoredFiles Delivery::find_ignored(const std::vector<fs::path>& /*left_out*/, bool /*are_links_read_only*/) {
  const std::vector<ListedFile> files = store_.read(cargo_.ignored);
  store_.write(files, sent_folder_);
  IgnoredFiles here;
  for (const auto& [name, kind, content] : files) {
    if (kind == ListedFile::Kind::unsent_binary) {
      here.binaries.push_back(name);
    } else if (kind != ListedFile::Kind::unsent_data) {
      sent_.data.push_back(name);
    } else {
      (entry_exists(task_.repository / name) ? here.data : absent_).push_back(name);
    }
  }
  return here;
}

std::set<std::string> Delivery::share(const IgnoredFiles& ignored, const fs::path& root,
                                      std::uintmax_t room) const {
  std::set<std::string> shared = share_ignored_data(sent_, sent_folder_, root, room / 2);
  shared.merge(share_ignored_data(ignored, task_.repository, root, room / 2));
  return shared;
}

void Delivery::explain_absent_files(Measurements& run) const {
  for (MeasuredRow& row : run.rows) {
    const auto needed = std::ranges::find_if(absent_, [&](const fs::path& name) {
      return mentions(row.cause, name.filename().native() + "'") || mentions(row.cause, name.native() + "/");
    });
    if (row.status == Status::measured || needed == absent_.end()) continue;
    row.notes.push_back(fmt::format(
        "Git ignores `{}`, so it was not sent to the runner. List it under `shared_files` to send it.",
        *needed));
  }
}

}  // namespace kernel_gate::remote
