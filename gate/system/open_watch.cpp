#include "gate/system/open_watch.hpp"

#include <sys/inotify.h>
#include <unistd.h>

namespace kernel_gate {

OpenWatch::OpenWatch(const fs::path& root, const std::set<std::string>& names) {
  if (names.empty()) return;
  events_ = Descriptor(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  for (const std::string& name : names) {
    std::error_code ignored;
    if (fs::is_regular_file(root / name, ignored))
      files_[inotify_add_watch(events_.get(), (root / name).c_str(), IN_OPEN)] = root / name;
  }
  files_.erase(-1);
}

void OpenWatch::add_opened(std::vector<fs::path>& files) const {
  std::set<int> opened;
  bool has_lost_events = false;
  // The events of a watched file have no name, and so are all of one size.
  for (inotify_event event{}; events_ && read(events_.get(), &event, sizeof event) > 0;) {
    if ((event.mask & IN_OPEN) != 0) opened.insert(event.wd);
    has_lost_events = has_lost_events || (event.mask & IN_Q_OVERFLOW) != 0;
  }
  for (const auto& [watch, file] : files_) {
    if (has_lost_events || opened.contains(watch)) files.push_back(file);
  }
}

}  // namespace kernel_gate
