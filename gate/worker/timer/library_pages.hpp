#pragma once

namespace kernel_gate::timer {

/// Maps the pages of libraries' constants that lie beside mapped ones.
///
/// Linux does that by itself on a fault, but skips a page that another process is mapping at that moment. If
/// only masked vector loads read such a page, it stays unmapped for good, and each of those loads takes a
/// microcode assist: PyTorch's softmax is then ten times slower in that one process.
void map_skipped_library_pages();

}  // namespace kernel_gate::timer
