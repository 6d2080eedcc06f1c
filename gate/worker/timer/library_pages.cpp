#include "gate/worker/timer/library_pages.hpp"

#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "gate/system/descriptor.hpp"

namespace kernel_gate::timer {
namespace {

constexpr std::uintptr_t pages_around_a_fault = 16;
constexpr std::uintptr_t pages_in_one_read = 256 * pages_around_a_fault;
// Past this, a segment is mostly GPU code, and slow to look through.
constexpr std::uintptr_t most_bytes_of_a_segment = std::uintptr_t{64} << 20U;
constexpr int populate_read = 22;  // MADV_POPULATE_READ, from Linux 5.14; older kernels refuse it.

bool is_mapped(std::uint64_t pagemap_entry) {
  return pagemap_entry >> 63U != 0;
}

/// `first` and `end` are page numbers.
void fill_gaps(int pagemap, std::uintptr_t first, std::uintptr_t end, std::uintptr_t page_bytes) {
  static std::array<std::uint64_t, pages_in_one_read> entries;  // The heap's layout must not change.
  const auto bytes = static_cast<ssize_t>((end - first) * sizeof entries[0]);
  if (pread(pagemap, entries.data(), bytes, static_cast<off_t>(first * sizeof entries[0])) != bytes) return;
  for (std::uintptr_t page = first; page < end;) {
    const std::uintptr_t count = std::min(pages_around_a_fault - page % pages_around_a_fault, end - page);
    const auto window = std::span(entries).subspan(page - first, count);
    if (std::ranges::any_of(window, is_mapped) && !std::ranges::all_of(window, is_mapped)) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers.
      madvise(reinterpret_cast<void*>(page * page_bytes), count * page_bytes, populate_read);
    }
    page += count;
  }
}

int fill_library(dl_phdr_info* library, std::size_t /*size*/, void* pagemap) {
  const auto page_bytes = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  for (const auto& segment : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
    if (segment.p_type != PT_LOAD || segment.p_flags != PF_R) continue;
    const std::uintptr_t start = library->dlpi_addr + segment.p_vaddr;
    const std::uintptr_t end =
        (start + std::min<std::uintptr_t>(segment.p_filesz, most_bytes_of_a_segment) + page_bytes - 1) / page_bytes;
    for (std::uintptr_t page = start / page_bytes; page < end;) {
      const std::uintptr_t next = std::min(end, (page / pages_in_one_read + 1) * pages_in_one_read);
      fill_gaps(*static_cast<int*>(pagemap), page, next, page_bytes);
      page = next;
    }
  }
  return 0;
}

}  // namespace

void map_skipped_library_pages() {
  const Descriptor pagemap(open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC));
  if (int descriptor = pagemap.get(); descriptor >= 0) dl_iterate_phdr(fill_library, &descriptor);
}

}  // namespace kernel_gate::timer
