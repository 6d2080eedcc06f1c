#include "gate/system/sandbox/layout.hpp"

#include "gate/system/sandbox/steps.hpp"

namespace kernel_gate::sandbox {

void Layout::show(const fs::path& path, int depth) {
  constexpr int most_links = 40;
  std::error_code error;
  if (!path.is_absolute() || !fs::exists(path, error) || depth > most_links) return;
  fs::path walked;
  for (auto part = path.begin(); part != path.end(); ++part) {
    const fs::path next = walked / *part;
    if (!fs::is_symlink(next)) {
      walked = fs::canonical(next);
      continue;
    }
    fs::path rest = walked / (links[next] = fs::read_symlink(next));
    while (++part != path.end()) rest /= *part;
    return show(rest, depth + 1);
  }
  if (walked != "/") is_shown.emplace(walked, true);
}

bool Layout::shows_parent_of(fs::path path) const {
  while (path.has_relative_path()) {
    path = path.parent_path();
    if (const auto listed = is_shown.find(path); listed != is_shown.end()) return listed->second;
  }
  return false;
}

Layout lay_out(const SandboxView& view) {
  Layout layout;
  for (const fs::path& path : view.hidden) {
    std::error_code absent;
    const fs::path real = fs::canonical(path, absent);
    if (!absent && real != "/") layout.is_shown[real] = false;
  }
  for (const char* folder : temporary_folders) layout.is_shown[folder] = false;
  for (const fs::path& path : view.shown) layout.show(path);
  for (const char* name : {"null", "zero", "full", "random", "urandom", "dxg"})
    layout.show(fs::path("/dev") / name);
  for (const auto& entry : fs::directory_iterator("/dev")) {
    if (entry.path().filename().string().starts_with("nvidia")) layout.show(entry.path());
  }
  layout.links.insert({{"/dev/fd", "/proc/self/fd"},
                       {"/dev/stdin", "fd/0"},
                       {"/dev/stdout", "fd/1"},
                       {"/dev/stderr", "fd/2"}});
  return layout;
}

}  // namespace kernel_gate::sandbox
