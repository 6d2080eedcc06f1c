#include "gate/system/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "gate/result/usage_error.hpp"
#include "gate/system/interrupt.hpp"

namespace kernel_gate {
namespace {

bool write_whole(const fs::path& path, std::string_view content, int flags) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0666));
  return file && file.write_all(content);
}

[[noreturn]] void refuse_output(const fs::path& path, std::string_view reason) {
  throw UsageError(fmt::format("Cannot write {}: {}. Choose another path.", path.string(), reason));
}

std::vector<std::string> list_entries(const fs::path& root, bool (*is_wanted)(const fs::directory_entry&)) {
  const std::size_t root_length = (root / "").native().size();
  std::vector<std::string> names;
  for (fs::recursive_directory_iterator entry(root), end; entry != end; ++entry) {
    const std::string& path = entry->path().native();
    if (path.ends_with("/.git")) {
      entry.disable_recursion_pending();
    } else if (is_wanted(*entry)) {
      names.push_back(path.substr(root_length));
    }
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace

std::optional<std::string> read_start(const fs::path& path, std::size_t most_bytes) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  std::string content;
  std::array<char, 16384> buffer{};
  while (content.size() < most_bytes) {
    const ssize_t count =
        read(file.get(), buffer.data(), std::min(buffer.size(), most_bytes - content.size()));
    if (count < 0) return std::nullopt;
    if (count == 0) break;
    content.append(buffer.data(), static_cast<std::size_t>(count));
  }
  return content;
}

std::string read_input_file(const fs::path& path, std::size_t most_bytes) {
  auto content = read_start(path, most_bytes + 1);
  if (!content) {
    throw UsageError(fmt::format("Cannot read {}: {}. Check the path.", path.string(), std::strerror(errno)));
  }
  if (content->size() > most_bytes) {
    throw UsageError(fmt::format("{} is larger than the limit of {} MiB. Check that it is the right file.",
                                 path.string(), most_bytes >> 20U));
  }
  return std::move(*content);
}

void write_file(const fs::path& path, std::string_view content) {
  fs::create_directories(path.parent_path());
  if (!write_whole(path, content, O_TRUNC)) throw_system_error("write " + path.string());
}

void create_private_file(const fs::path& file) {
  if (!Descriptor(open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) && errno != EEXIST)
    throw UsageError(
        fmt::format("Cannot create {}: {}. Choose another path.", file.string(), std::strerror(errno)));
}

bool is_replaceable(const fs::path& path) {
  std::error_code ignored;
  const auto status = fs::symlink_status(path, ignored);
  return !fs::exists(status) || fs::is_regular_file(status);
}

void require_writable(const fs::path& path) {
  std::error_code error;
  if (!path.has_filename() || fs::is_directory(path, error)) refuse_output(path, "it is a folder");
  const fs::path folder = fs::absolute(path).parent_path();
  fs::create_directories(folder, error);
  if (error) refuse_output(path, error.message());
  if (access((is_replaceable(path) ? folder : path).c_str(), W_OK) != 0)
    refuse_output(path, std::strerror(errno));
}

void write_output_file(const fs::path& path, std::string_view content) {
  require_writable(path);
  if (!is_replaceable(path)) {
    const int mode = is_within(path, "/dev") ? O_APPEND : O_TRUNC;
    if (!write_whole(path, content, mode)) refuse_output(path, std::strerror(errno));
    return;
  }
  const std::string partial = fmt::format("{}.{}.partial", path.string(), getpid());
  if (!write_whole(partial, content, O_TRUNC) || rename(partial.c_str(), path.c_str()) != 0) {
    const std::string reason = std::strerror(errno);
    unlink(partial.c_str());
    refuse_output(path, reason);
  }
}

void replace_users_file(const fs::path& path, std::string_view content) {
  std::error_code ignored;
  const fs::file_status before = fs::status(path, ignored);
  write_output_file(path, content);
  if (fs::exists(before)) fs::permissions(path, before.permissions(), ignored);
}

bool is_within(const fs::path& path, const fs::path& directory) {
  const std::string& inner = path.native();
  const std::string& outer = directory.native();
  return !outer.empty() && inner.starts_with(outer) &&
         (inner.size() == outer.size() || outer.back() == '/' || inner[outer.size()] == '/');
}

bool is_within_any(const fs::path& path, const std::vector<fs::path>& directories) {
  return std::ranges::any_of(directories,
                             [&](const fs::path& directory) { return is_within(path, directory); });
}

bool entry_exists(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

void copy_entry(const fs::path& from, const fs::path& to) {
  throw_if_interrupted();
  fs::create_directories(to.parent_path());
  fs::remove(to);
  fs::copy(from, to, fs::copy_options::copy_symlinks);
}

std::vector<std::string> list_files(const fs::path& root) {
  return list_entries(root, [](const auto& entry) { return entry.is_symlink() || entry.is_regular_file(); });
}

std::vector<std::string> list_links(const fs::path& root) {
  return list_entries(root, [](const auto& entry) { return entry.is_symlink(); });
}

std::vector<fs::path> newest_first(const fs::path& folder) {
  std::error_code ignored;
  std::vector<std::pair<fs::file_time_type, fs::path>> entries;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored))
    entries.emplace_back(entry.last_write_time(ignored), entry.path());
  std::ranges::sort(entries, std::greater());
  std::vector<fs::path> paths;
  for (auto& entry : entries) paths.push_back(std::move(entry.second));
  return paths;
}

void remove_tree(const fs::path& root) noexcept {
  std::error_code error;
  fs::remove_all(root, error);
  if (!error) return;
  const auto unlock = [&](const fs::path& path) {
    if (fs::is_directory(fs::symlink_status(path, error)))
      fs::permissions(path, fs::perms::owner_all, fs::perm_options::add, error);
  };
  unlock(root);
  for (fs::recursive_directory_iterator entry(root, error), end; entry != end; entry.increment(error))
    unlock(entry->path());
  fs::remove_all(root, error);
}

Descriptor try_lock(const fs::path& path, LockKind kind) {
  Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (!file) throw_system_error("open " + path.string());
  if (flock(file.get(), (kind == LockKind::shared ? LOCK_SH : LOCK_EX) | LOCK_NB) == 0) return file;
  if (errno != EWOULDBLOCK) throw_system_error("lock " + path.string());
  return {};
}

Descriptor wait_for_lock(const fs::path& path, LockKind kind) {
  while (true) {
    if (Descriptor lock = try_lock(path, kind)) return lock;
    throw_if_interrupted();
    usleep(50'000);
  }
}

}  // namespace kernel_gate
