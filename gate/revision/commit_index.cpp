#include "gate/revision/commit_index.hpp"

#include <set>
#include <sstream>

namespace kernel_gate {

CommitIndex::CommitIndex(const fs::path& git_folder, const std::string& commit, fs::path root,
                         const fs::path& place, fs::path index)
    : root_(std::move(root)),
      prefix_(place.empty() ? "" : place.native() + '/'),
      index_(std::move(index)),
      lfs_files_{git_folder, place} {
  const Git git = git_in(root_);
  git.run(plainly({"read-tree", "--no-recurse-submodules", commit}));
  const std::vector<std::string> records = git.list(plainly({"ls-files", "-z", "--stage"}));
  gitlinks_ = gitlinks_in(records);
  const std::string line_endings =
      git.ask({"config", "--get-regexp", R"(^core\.(autocrlf|eol)$)"}).value_or("");
  std::string names;
  for (const std::string& record : records) {  // "mode hash stage<tab>path"
    if (record.starts_with("160000 ")) continue;
    const std::size_t tab = record.find('\t');
    const std::string name = record.substr(tab + 1);
    const bool is_link = record.starts_with("120000 ");
    versions_.emplace_hint(versions_.end(), prefix_ + name,
                           is_link ? "" : record.substr(0, tab) + line_endings);
    if (!is_link) names.append(name).push_back('\0');
  }
  add_attributes(run_on(git, names, {"check-attr", "--cached", "--all", "--stdin", "-z"}));
}

void CommitIndex::add_attributes(const std::string& answers) {
  static const std::set<std::string> converting{"text",  "eol", "crlf", "ident", "working-tree-encoding",
                                                "filter"};
  std::istringstream fields(answers);
  for (std::string name, attribute, value; std::getline(fields, name, '\0') &&
                                           std::getline(fields, attribute, '\0') &&
                                           std::getline(fields, value, '\0');) {
    std::string& version = versions_.at(prefix_ + name);
    if (version.empty() || !converting.contains(attribute)) continue;
    version.append(" ").append(attribute).append("=").append(value);
    if (attribute != "filter" || value == "unset") continue;
    if (value == "lfs") {
      lfs_files_.names.push_back(name);
    } else {
      version.clear();  // The user's own filter may give something else each time.
    }
  }
}

void CommitIndex::check_out(const FileVersions& files) const {
  std::string names;
  for (const auto& [file, version] : files) {
    if (versions_.contains(file)) names.append(file, prefix_.size()).push_back('\0');
  }
  for (const Gitlink& link : gitlinks_) names.append(link.path).push_back('\0');
  if (!names.empty())
    run_on(git_in(root_ / lfs_files_.place), names, {"checkout-index", "--force", "-z", "--stdin"});
}

Git CommitIndex::git_in(const fs::path& folder) const {
  return Git(folder,
             {{"GIT_DIR", lfs_files_.git_folder}, {"GIT_WORK_TREE", folder}, {"GIT_INDEX_FILE", index_}});
}

Git::Arguments CommitIndex::plainly(const Git::Arguments& arguments) const {
  Git::Arguments all{"-c", "core.hooksPath=" + index_.string() + ".hooks"};
  for (const char* setting : {"core.sparseCheckout=false", "core.splitIndex=false",
                              "filter.lfs.process=", "filter.lfs.smudge=", "filter.lfs.required=false"})
    all.insert(all.end(), {"-c", setting});
  all.insert(all.end(), arguments.begin(), arguments.end());
  return all;
}

std::string CommitIndex::run_on(const Git& git, const std::string& names,
                                const Git::Arguments& arguments) const {
  const fs::path input = index_.string() + ".names";
  write_file(input, names);
  return git.run_on(input, plainly(arguments));
}

}  // namespace kernel_gate
