#include "gate/worker/sandboxed_files.hpp"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

namespace kernel_gate {
namespace {

Descriptor open_within(const fs::path& root, const fs::path& path, std::uint64_t flags) {
  const Descriptor top(open(root.c_str(), O_PATH | O_CLOEXEC));
  const open_how how{.flags = flags | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
  return Descriptor(static_cast<int>(syscall(SYS_openat2, top.get(), path.c_str(), &how, sizeof how)));
}

}  // namespace

std::string take_trace_file(const fs::path& path, const Sandbox* sandbox) {
  constexpr std::size_t largest_bytes = std::size_t{128} << 20U;
  const Descriptor folder =
      sandbox != nullptr ? open_within(sandbox->writable_from_outside(),
                                       path.parent_path().lexically_relative(sandbox->writable()), O_PATH)
                         : Descriptor(open(path.parent_path().c_str(), O_PATH | O_CLOEXEC));
  const fs::path name = path.filename();
  const Descriptor file(openat(folder.get(), name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  if (!file) throw_system_error("open its trace");
  unlinkat(folder.get(), name.c_str(), 0);
  const std::size_t size = file.file_size();
  if (size > largest_bytes)
    throw std::runtime_error("its calls have too many ops: their trace is over 128 MiB");
  return file.read_at(0, size);
}

std::string read_within(const fs::path& root, const fs::path& path, std::size_t most_bytes) {
  const Descriptor file = open_within(root, path, O_RDONLY | O_NONBLOCK);
  return file ? file.read_at(0, std::min(file.file_size(), most_bytes)) : "";
}

}  // namespace kernel_gate
