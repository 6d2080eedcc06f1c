#include "gate/revision/lfs_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "gate/system/file_copy.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

struct LfsPointer {
  const LfsFiles* source = nullptr;
  fs::path file;  ///< Relative to the snapshot.
  std::string hash;
  std::uintmax_t size = 0;
  bool is_plain = true;  ///< Whether the stored object is the content, with no extension to undo.
};

std::optional<LfsPointer> read_pointer(const fs::path& path) {
  const std::string text = fs::is_symlink(path) ? "" : read_start(path, 1024).value_or("");
  if (!text.starts_with("version https://git-lfs.")) return std::nullopt;
  LfsPointer pointer;
  for (const std::string& line : lines_of(text)) {
    if (line.starts_with("oid sha256:")) pointer.hash = trim(line.substr(line.find(':') + 1));
    if (line.starts_with("size ")) pointer.size = std::strtoull(&line[line.find(' ')], nullptr, 10);
    if (line.starts_with("ext-")) pointer.is_plain = false;
  }
  if (pointer.hash.size() != 64 || pointer.hash.find_first_not_of("0123456789abcdef") != std::string::npos)
    return std::nullopt;
  return pointer;
}

bool has_size(const fs::path& file, std::uintmax_t size) {
  std::error_code ignored;
  return fs::file_size(file, ignored) == size;
}

/// A file beside the snapshot, where content waits until it is whole.
fs::path incoming_file(const Snapshot& snapshot) {
  return snapshot.root.string() + ".lfs";
}

void put_in_place(const LfsPointer& pointer, const Snapshot& snapshot) {
  fs::permissions(incoming_file(snapshot), fs::status(snapshot.root / pointer.file).permissions());
  fs::rename(incoming_file(snapshot), snapshot.root / pointer.file);
}

fs::path object_folder(const fs::path& git_folder) {
  const Git git(git_folder, {{"GIT_DIR", git_folder}, {"GIT_WORK_TREE", git_folder}});
  return git_folder / git.ask({"rev-parse", "--git-common-dir"}).value_or(".") /
         git.ask({"config", "lfs.storage"}).value_or("lfs") / "objects";
}

bool copy_local_content(const LfsPointer& pointer, const fs::path& objects, const fs::path& checkout,
                        const Snapshot& snapshot) {
  fs::path content = objects / pointer.hash.substr(0, 2) / pointer.hash.substr(2, 2) / pointer.hash;
  if (!pointer.is_plain) return false;
  if (!has_size(content, pointer.size)) {
    content = checkout / pointer.file;
    if (!has_size(content, pointer.size) ||
        !mentions(Git(checkout).ask({"lfs", "pointer", "--file", content}).value_or(""), pointer.hash))
      return false;
  }
  std::uintmax_t room = UINTMAX_MAX;
  fs::remove(incoming_file(snapshot));
  if (!copy_within(content, incoming_file(snapshot), room))
    throw_system_error(fmt::format("copy {} into the temporary folder", pointer.file.string()));
  put_in_place(pointer, snapshot);
  return true;
}

/// What code that opens the file would hold: its name, its folder's, or a name that is put together.
std::vector<std::string> clues_to(const fs::path& file) {
  std::vector<std::string> clues{file.filename()};
  const std::string folder = file.parent_path().filename();
  for (const std::string quote : {"\"", "'"}) {
    clues.push_back(fmt::format("{0}{1}{0}", quote, file.stem().string()));
    if (!folder.empty()) clues.push_back(folder + quote);
  }
  if (!folder.empty()) clues.push_back(folder + "/");
  if (file.has_extension()) {
    for (const char* before : {"*", "}", "\"", "'", "%s", "%d"})
      clues.push_back(before + file.extension().string());
  }
  return clues;
}

/// The clues that the snapshot's text holds, prose aside.
std::set<std::string> find_clues(const std::vector<LfsPointer>& pointers, const Snapshot& snapshot) {
  std::set<std::string> clues;
  for (const LfsPointer& pointer : pointers) {
    for (std::string& clue : clues_to(pointer.file)) clues.insert(std::move(clue));
  }
  write_file(incoming_file(snapshot), fmt::format("{}\n", fmt::join(clues, "\n")));
  const auto found =
      Git(snapshot.root)
          .ask({"grep", "--no-index", "--no-color", "--no-line-number", "--no-column", "-IhoF", "-f",
                incoming_file(snapshot), "--", ":!*.gitattributes", ":!*.gitignore", ":!*.md", ":!*.rst"});
  const std::vector<std::string> lines = lines_of(found.value_or(""));
  return {lines.begin(), lines.end()};
}

bool may_be_used(const fs::path& file, const std::set<std::string>& clues) {
  // These can be workloads themselves, which a flag may name.
  if (file.extension() == ".py" || file.extension() == ".onnx" || file.extension() == ".pt2") return true;
  return std::ranges::any_of(clues_to(file), [&](const std::string& clue) { return clues.contains(clue); });
}

/// Returns what went wrong, if anything.
std::optional<std::string> download(const LfsPointer& pointer, const Snapshot& snapshot) {
  const fs::path tree = snapshot.root / pointer.source->place;
  // Git LFS installs its hooks whenever it runs.
  Command command{
      .arguments = {"sh", "-c", R"(git -c "core.hooksPath=$2.hooks" lfs smudge -- "$1" <"$1" >"$2")", "sh",
                    (snapshot.root / pointer.file).lexically_relative(tree), incoming_file(snapshot)},
      .directory = tree};
  command.environment.erase("GIT_LFS_SKIP_SMUDGE");
  command.environment.insert(
      {{"GIT_DIR", pointer.source->git_folder}, {"GIT_WORK_TREE", tree}, {"GIT_TERMINAL_PROMPT", "0"}});
  constexpr double limit_seconds = 3600;
  if (!run_to_end(command, limit_seconds).succeeded() || read_pointer(incoming_file(snapshot)))
    return "its Git LFS object could not be downloaded. Install git-lfs, and run `git lfs fetch` for this "
           "commit";
  put_in_place(pointer, snapshot);
  return std::nullopt;
}

}  // namespace

Git::Arguments lfs_listing() {
  return {"--no-literal-pathspecs", "ls-files", "-z", "--", ":(attr:filter=lfs)"};
}

void fill_lfs_files(const std::vector<LfsFiles>& files, const fs::path& checkout, Snapshot& snapshot) {
  std::vector<LfsPointer> remote;
  for (const LfsFiles& source : files) {
    if (source.names.empty()) continue;
    const fs::path objects = object_folder(source.git_folder);
    for (const std::string& name : source.names) {
      auto pointer = read_pointer(snapshot.root / source.place / name);
      if (!pointer) continue;
      pointer->source = &source;
      pointer->file = source.place / name;
      snapshot.known.erase(pointer->file);
      if (!copy_local_content(*pointer, objects, checkout, snapshot)) remote.push_back(std::move(*pointer));
    }
  }
  if (remote.empty()) return;

  const std::set<std::string> clues = find_clues(remote, snapshot);
  int failures_left = 8;  // Each takes seconds if the server is out of reach.
  for (const LfsPointer& pointer : remote) {
    std::optional<std::string> problem =
        "its Git LFS object is not on this machine. Run `git lfs fetch` for this commit";
    if (failures_left > 0 && may_be_used(pointer.file, clues)) {
      problem = download(pointer, snapshot);
      if (problem) --failures_left;
    }
    if (problem) snapshot.missing[pointer.file] = *problem;
  }
  fs::remove(incoming_file(snapshot));
}

}  // namespace kernel_gate
