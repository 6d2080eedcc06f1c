// Prints what the timer library reads from a cubin, for test_cubin.py.
#include <iostream>
#include <iterator>

#include "runtime/timer/cubin.hpp"

int main() {
  const std::string bytes(std::istreambuf_iterator<char>(std::cin), {});
  for (const auto& [name, code] : kernel_gate::timer::read_cubin(bytes)) {
    std::cout << name << ' ' << code.digest << ' ' << code.instructions << ' ' << code.float64_instructions
              << ' ' << code.tensor_instructions << ' ' << code.local_bytes << '\n';
  }
}
