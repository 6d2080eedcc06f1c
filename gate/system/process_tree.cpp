#include "gate/system/process_tree.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <ctime>
#include <map>
#include <set>

#include "gate/system/files.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

fs::path folder_of(pid_t process) {
  return "/proc/" + std::to_string(process);
}

std::string read_entry(const fs::path& path) {
  return read_start(path, std::size_t{1} << 26U).value_or("");
}

std::int64_t read_bytes(const fs::path& path, std::string_view label) {
  const std::string entry = read_entry(path);
  const auto start = entry.find(label);
  return start == std::string::npos ? 0 : 1024 * std::stoll(entry.substr(start + label.size()));
}

std::vector<pid_t> numbered_entries(const fs::path& folder) {
  std::vector<pid_t> ids;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.find_first_not_of("0123456789") == std::string::npos) ids.push_back(std::stoi(name));
  }
  std::ranges::sort(ids);
  return ids;
}

/// The fields of `stat` after the name, which may itself hold spaces: state, parent, and so on.
std::vector<std::string> status_fields(pid_t process) {
  const std::string status = read_entry(folder_of(process) / "stat");
  return split(std::string_view(status).substr(status.rfind(')') + 1), ' ');
}

std::vector<pid_t> children_of(pid_t process) {
  std::vector<pid_t> children;
  for (const pid_t thread : threads_of(process)) {
    const fs::path list = folder_of(process) / "task" / std::to_string(thread) / "children";
    for (const std::string& child : split(trim(read_entry(list)), ' ')) children.push_back(std::stoi(child));
  }
  return children;
}

std::map<pid_t, std::vector<pid_t>> children_by_parent() {
  std::map<pid_t, std::vector<pid_t>> children;
  for (const pid_t process : numbered_entries("/proc")) {
    const auto fields = status_fields(process);
    if (fields.size() > 1) children[std::stoi(fields[1])].push_back(process);
  }
  return children;
}

}  // namespace

std::vector<pid_t> all_processes() {
  return numbered_entries("/proc");
}

std::vector<pid_t> threads_of(pid_t process) {
  return numbered_entries(folder_of(process) / "task");
}

std::vector<pid_t> descendants_of(pid_t process, const std::set<pid_t>& left_out) {
  // Kernels built without CONFIG_PROC_CHILDREN need a scan of every process.
  const bool listed = access("/proc/thread-self/children", R_OK) == 0;
  auto scanned = listed ? std::map<pid_t, std::vector<pid_t>>{} : children_by_parent();
  std::vector<pid_t> found{process};
  for (std::size_t index = 0; index < found.size(); ++index) {
    const auto children = listed ? children_of(found[index]) : std::move(scanned[found[index]]);
    std::ranges::copy_if(children, std::back_inserter(found),
                         [&](pid_t child) { return !left_out.contains(child); });
  }
  found.erase(found.begin());
  return found;
}

bool has_ended(pid_t process) {
  const auto fields = status_fields(process);
  return fields.empty() || fields[0] == "Z" || fields[0] == "X";
}

void kill_descendants(pid_t process, const std::set<pid_t>& spared) {
  std::set<pid_t> killed;
  for (bool found_more = true; found_more;) {
    found_more = false;
    for (const pid_t descendant : descendants_of(process, spared)) {
      if (!killed.insert(descendant).second) continue;
      kill(descendant, SIGKILL);
      found_more = true;
    }
  }
}

std::string name_of_process(pid_t process) {
  return trim(read_entry(folder_of(process) / "comm"));
}

std::int64_t peak_memory_of(pid_t process) {
  return read_bytes(folder_of(process) / "status", "VmHWM:");
}

std::int64_t private_memory_of(pid_t process) {
  return read_bytes(folder_of(process) / "smaps_rollup", "Private_Dirty:");
}

std::vector<pid_t> processes_seen_by(pid_t process) {
  return numbered_entries(folder_of(process) / "root/proc");
}

pid_t inner_id_of(pid_t process) {
  const std::string status = read_entry(folder_of(process) / "status");
  const auto start = status.find("\nNSpid:");
  return start == std::string::npos
             ? 0
             : std::stoi(status.substr(status.rfind('\t', status.find('\n', start + 1))));
}

double cpu_seconds_of(pid_t process) {
  clockid_t clock{};
  timespec time{};
  if (clock_getcpuclockid(process, &clock) == 0) clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

double waiting_seconds_of(pid_t process) {
  const auto fields = split(read_entry(folder_of(process) / "schedstat"), ' ');
  return fields.size() < 2 ? 0 : 1e-9 * std::stod(fields[1]);
}

std::vector<std::string> libraries_of(pid_t process) {
  std::set<std::string> libraries;
  for (const std::string& line : split(read_entry(folder_of(process) / "maps"), '\n')) {
    const auto path = line.find('/');
    const bool executable = line.substr(line.find(' ') + 1, 4).find('x') != std::string::npos;
    if (executable && path != std::string::npos) libraries.insert(line.substr(path));
  }
  return {libraries.begin(), libraries.end()};
}

}  // namespace kernel_gate
