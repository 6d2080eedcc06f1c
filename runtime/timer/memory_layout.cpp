#include "runtime/timer/memory_layout.hpp"

#include <malloc.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <random>
#include <span>
#include <tuple>
#include <utility>

namespace kernel_gate::timer {
namespace {

std::uint32_t layout_seed = 0;
std::size_t stack_padding = 0;
std::uintptr_t own_heap_start = 0;  ///< Below it is what the server allocated, which both sides share.

// Less fits in the caches wherever it lies; more evens out by itself, and is slow to copy.
constexpr std::size_t fewest_moved_bytes = std::size_t{1} << 20U;
constexpr std::size_t most_moved_bytes = std::size_t{64} << 20U;
constexpr std::size_t shortest_moved_run = 16;  // In pages: each run becomes a mapping of its own.

std::size_t page_bytes() {
  return static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
}

std::uintptr_t page_after(std::uintptr_t address) {
  return (address + page_bytes() - 1) / page_bytes() * page_bytes();
}

void move_pages(char* start, std::size_t bytes) {
  void* copy =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  if (copy == MAP_FAILED) return;
  std::memcpy(copy, start, bytes);
  if (mremap(copy, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, start) == MAP_FAILED) munmap(copy, bytes);
}

bool has_one_thread() {
  struct stat tasks {};
  return stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink == 3;  // Two, and one for each thread.
}

/// Linked through the blocks themselves: a container would leave holes of its own.
struct Padding {
  Padding* next;
};
Padding* padding = nullptr;

void hold(void* block) {
  if (block != nullptr) padding = new (block) Padding{padding};
}

void fill_holes() {
  const std::size_t free_at_top = mallinfo2().keepcost;
  if (free_at_top == 0) return;  // Another allocator is in use.
  const std::uintptr_t top = reinterpret_cast<std::uintptr_t>(sbrk(0)) - free_at_top;
  int blocks_left = 100'000;
  for (std::size_t size = std::size_t{1} << 24U; size >= 1024; size /= 2) {
    for (; blocks_left > 0; --blocks_left) {
      void* block = std::malloc(size);
      if (block == nullptr || reinterpret_cast<std::uintptr_t>(block) >= top) {
        std::free(block);
        break;
      }
      hold(block);
    }
  }
}

// Small objects go into these, instead of splitting the space that a freed tensor leaves.
void make_small_holes() {
  std::mt19937 random(layout_seed++);
  std::array<void* volatile, 128> holes{};
  for (void* volatile& hole : holes) {
    hole = std::malloc(16 + random() % 2048);
    hold(std::malloc(1024 + random() % 1024));
  }
  for (void* hole : holes) std::free(hole);
}

}  // namespace

void choose_memory_layout(std::uint32_t seed) {
  std::mt19937 random(seed);
  // What a primed server has allocated would lie on the same physical pages in all of one side's workers.
  if (own_heap_start != 0) move_heap();
  own_heap_start = page_after(reinterpret_cast<std::uintptr_t>(sbrk(0)) - mallinfo2().keepcost);
  std::ignore = mmap(nullptr, (1 + random() % 1024) * page_bytes(), PROT_NONE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  stack_padding = 16 * (random() % 256);
  layout_seed = static_cast<std::uint32_t>(random());
}

std::size_t stack_padding_bytes() {
  return stack_padding;
}

void level_heap() {
  fill_holes();
  make_small_holes();
}

bool move_heap() {
  auto* const end = static_cast<char*>(sbrk(0));
  const std::size_t page = page_bytes();
  const auto end_address = reinterpret_cast<std::uintptr_t>(end);
  const std::size_t bytes = end_address - std::min(own_heap_start, end_address);
  char* const start = end - bytes;
  const std::size_t pages = bytes / page;
  // Another thread could write between the copy and the switch.
  if (bytes > most_moved_bytes || !has_one_thread()) return false;
  static std::array<unsigned char, most_moved_bytes / smallest_page_bytes> in_memory;
  if (mincore(start, pages * page, in_memory.data()) != 0) return false;
  const auto is_in_memory = [](unsigned char flags) { return (flags & 1U) != 0; };
  const std::span flags(in_memory.data(), pages);
  if (static_cast<std::size_t>(std::ranges::count_if(flags, is_in_memory)) * page < fewest_moved_bytes)
    return false;

  for (auto run = flags.begin(); run != flags.end();) {
    run = std::find_if(run, flags.end(), is_in_memory);
    const auto run_end = std::find_if_not(run, flags.end(), is_in_memory);
    const auto length = static_cast<std::size_t>(run_end - run);
    if (length >= shortest_moved_run)
      move_pages(start + static_cast<std::size_t>(run - flags.begin()) * page, length * page);
    run = run_end;
  }
  return true;
}

void release_heap_padding() {
  while (padding != nullptr) std::free(std::exchange(padding, padding->next));
}

}  // namespace kernel_gate::timer
