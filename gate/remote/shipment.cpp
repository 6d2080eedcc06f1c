#include "gate/remote/shipment.hpp"

#include <algorithm>

#include "gate/system/hash.hpp"
#include "gate/system/in_parallel.hpp"
#include "gate/system/path_pattern.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::remote {
namespace {

/// The far side sets them apart.
Task without_rivals(Task task) {
  task.rivals.reset();
  return task;
}

/// What can be known of the interpreters without running one: this machine need not have them.
Sides<Interpreter> guess_interpreters(const Task& task) {
  std::vector<fs::path> environments;
  for (const fs::path mark :
       Git(task.repository)
           .list({"--no-literal-pathspecs", "ls-files", "-z", "--others", "--exclude-standard", "--",
                  "*/pyvenv.cfg", "*/conda-meta/history"})) {
    environments.push_back(task.repository /
                           (mark.filename() == "history" ? mark.parent_path() : mark).parent_path());
  }
  return {{.executable = task.trees.base.python.value, .prefixes = environments},
          {.executable = task.trees.head.python.value, .prefixes = environments}};
}

/// By its name, so that adding a file changes one page alone.
bool ends_page(const ListedFile& file) {
  return hash_text(file.name).starts_with("00");
}

}  // namespace

Shipment::Shipment(Task task, Progress& progress)
    : task_(without_rivals(std::move(task))),
      workspace_(task_, source_, guess_interpreters(task_), progress) {
  list_trees();
  list_ignored();
}

ListedFile Shipment::offer(const std::string& name, const fs::path& file) {
  const fs::file_status status = fs::symlink_status(file);
  if (fs::is_symlink(status)) return {name, ListedFile::Kind::link, fs::read_symlink(file)};
  const bool is_program = (status.permissions() & fs::perms::owner_exec) != fs::perms::none;
  ListedFile listed{name, is_program ? ListedFile::Kind::program : ListedFile::Kind::plain, digest_of(file)};
  const std::scoped_lock lock(mutex_);
  by_digest_.emplace(listed.content, file);
  return listed;
}

Pages Shipment::paginate(const std::vector<ListedFile>& files) {
  Pages pages;
  std::vector<ListedFile> page;
  for (const ListedFile& file : files) {
    page.push_back(file);
    if (!ends_page(file) && &file != &files.back()) continue;
    const fs::path path = scratch_.path() / std::to_string(pages_++);
    write_file(path, pack(std::exchange(page, {})));
    pages.push_back(offer("", path).content);
  }
  return pages;
}

void Shipment::list_trees() {
  cargo_.changes = workspace_.changes;
  Sides<std::vector<ListedFile>> listed;
  for (const Side side : both_sides) {
    const Snapshot& snapshot = workspace_.snapshots[side];
    listed[side].resize(snapshot.files.size());
    in_parallel(snapshot.files.size(), [&](std::size_t index) {
      const std::string& name = snapshot.files[index];
      const bool is_as_at_base = side == Side::head && !cargo_.changes.files.contains(name);
      listed[side][index] = is_as_at_base
                                ? *std::ranges::lower_bound(listed.base, name, {}, &ListedFile::name)
                                : offer(name, snapshot.root / name);
    });
    cargo_.trees[side] = {paginate(listed[side]), snapshot.absent_submodules, snapshot.missing};
  }
}

bool Shipment::is_asked_for(const std::string& ignored) const {
  const auto is_of_module = [&](const std::string& module) {
    const std::string path = "/" + replace_all(module, ".", "/");
    return ("/" + ignored).ends_with(path + ".py") || mentions("/" + ignored, path + "/");
  };
  const auto matches = [&](const std::string& pattern) { return matches_path(pattern, ignored); };
  // In a sandbox, only those that `--sandbox-read` names are listed at all.
  return task_.sandbox || is_version_file(ignored) ||
         std::ranges::any_of(workspace_.setup().shared_files, matches) ||
         std::ranges::any_of(workspace_.setup().shared_modules, is_of_module);
}

// Ignored files may be keys, or a whole data set, so none is sent unasked.
void Shipment::list_ignored() {
  const IgnoredFiles ignored = source_.find_ignored(workspace_.origin_rules.head.environments, true);
  std::vector<ListedFile> listed;
  for (const std::string& name : ignored.binaries) listed.push_back({name, ListedFile::Kind::unsent_binary});
  for (const std::string& name : ignored.data) {
    const fs::path path = task_.repository / name;
    if (!is_asked_for(name) || fs::is_symlink(path)) {
      listed.push_back({name, ListedFile::Kind::unsent_data});
    } else if (fs::is_directory(path)) {
      for (const std::string& inner : list_files(path))
        listed.push_back(offer(fs::path(name) / inner, path / inner));
    } else {
      listed.push_back(offer(name, path));
    }
  }
  std::ranges::sort(listed, {}, &ListedFile::name);
  cargo_.ignored = paginate(listed);
}

Order Shipment::order(const Task& task) {
  std::vector<ListedFile> candidates;
  for (const auto& [name, file] : task.rivals.value_or(Rivals{}).candidate_files)
    candidates.push_back(offer(name, fs::canonical(file)));
  Order order{task, cargo_};
  order.cargo.candidate_files = paginate(candidates);
  return order;
}

Order Shipment::order_without_head(Task task, const std::set<std::string>& new_workloads) {
  task.trees.head = task.trees.base;
  if (task.rivals) task.rivals = {{task.rivals->paths.base, task.rivals->paths.base}};
  std::vector<ListedFile> added;
  for (const std::string& name : new_workloads)
    added.push_back(offer(name, workspace_.snapshots.head.root / name));
  ListedTree tree = cargo_.trees.base;
  std::ranges::copy(paginate(added), std::back_inserter(tree.pages));
  return {std::move(task), {.trees = {tree, tree}, .ignored = cargo_.ignored}};
}

fs::path Shipment::locate(const std::string& digest) const {
  const std::scoped_lock lock(mutex_);
  return by_digest_.at(digest);
}

}  // namespace kernel_gate::remote
