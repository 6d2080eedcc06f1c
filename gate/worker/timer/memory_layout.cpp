#include "gate/worker/timer/memory_layout.hpp"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <random>
#include <tuple>
#include <utility>

namespace kernel_gate::timer {
namespace {

std::uint32_t layout_seed = 0;
std::size_t stack_padding = 0;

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
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  std::ignore = mmap(nullptr, (1 + random() % 1024) * page, PROT_NONE,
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

void release_heap_padding() {
  while (padding != nullptr) std::free(std::exchange(padding, padding->next));
}

}  // namespace kernel_gate::timer
