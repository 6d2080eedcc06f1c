#include "gate/revision/known_files.hpp"

#include <fmt/format.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <tuple>

#include "gate/system/interrupt.hpp"

namespace kernel_gate {
namespace {

/// All zero if there is no such entry.
struct stat status_of(const char* path) {
  struct stat status {};
  lstat(path, &status);
  return status;
}

/// A folder's own stamp moves whenever Python adds `__pycache__` to it.
auto access_to(const fs::path& folder) {
  const struct stat status = status_of(folder.c_str());
  return std::tuple(status.st_mode, status.st_uid, status.st_gid, llistxattr(folder.c_str(), nullptr, 0));
}

class Sweep {
 public:
  Sweep(const fs::path& new_folder, KnownFiles& known) : usual_(access_to(new_folder)), known_(known) {}

  /// `place` is the folder's relative path with a final slash. False if nothing in it is worth keeping.
  bool visit_folder(const fs::path& folder, const std::string& place) {
    if (access_to(folder) != usual_) return false;
    bool keeps_any = false;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
      throw_if_interrupted();
      const std::string name = place + entry.path().filename().native();
      if (visit(entry.path(), name)) {
        keeps_any = true;
      } else {
        discard(entry.path());
      }
    }
    return keeps_any;
  }

  static void discard(const fs::path& path) {
    remove_tree(path);
    if (entry_exists(path)) throw std::runtime_error("could not remove " + path.string());
  }

  KnownFiles intact;

 private:
  bool visit(const fs::path& path, const std::string& name) {
    const struct stat status = status_of(path.c_str());
    if (S_ISDIR(status.st_mode)) return visit_folder(path, name + '/');
    auto file = known_.extract(name);
    if (!file || file.mapped().stamp != stamp_of(status)) return false;
    file.mapped().size = static_cast<std::uintmax_t>(status.st_size);
    intact.insert(std::move(file));
    return true;
  }

  decltype(access_to({})) usual_;
  KnownFiles& known_;
};

auto changed_at(const struct stat& status) {
  return std::pair(status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

}  // namespace

std::string stamp_of(const struct stat& status) {
  return fmt::format("{:x} {:x} {:x} {:x} {:x}.{:x} {:x}.{:x}", status.st_dev, status.st_ino, status.st_mode,
                     status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

void remove_unknown(const fs::path& root, KnownFiles& known) {
  const fs::path new_folder = root.string() + ".new";
  Sweep::discard(new_folder);
  fs::create_directory(new_folder);
  Sweep sweep(new_folder, known);
  if (!sweep.visit_folder(root, "")) {
    Sweep::discard(root);
    fs::create_directory(root);
  }
  fs::remove(new_folder);
  known = std::move(sweep.intact);
}

void add_written(const fs::path& root, const FileVersions& written, KnownFiles& known) {
  if (written.empty()) return;
  // A write in the same tick of the file system's clock would leave a stamp as it is.
  constexpr useconds_t longest_usual_tick = 12'000;
  usleep(longest_usual_tick);
  const fs::path clock = root.string() + ".clock";
  write_file(clock, "");
  const auto now = changed_at(status_of(clock.c_str()));
  fs::remove(clock);
  for (const auto& [name, version] : written) {
    throw_if_interrupted();
    const struct stat status = status_of(fmt::format("{}/{}", root.native(), name).c_str());
    if (version.empty() || !S_ISREG(status.st_mode) || changed_at(status) >= now) continue;
    known[name] = {
        .version = version, .stamp = stamp_of(status), .size = static_cast<std::uintmax_t>(status.st_size)};
  }
}

}  // namespace kernel_gate
