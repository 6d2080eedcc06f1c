#pragma once

#include <vector>

// Every program that the gate starts has a keeper: a forked parent in a session of its own, which adopts the
// program's orphans and kills them all when the program ends or the gate goes, even by SIGKILL.
namespace kernel_gate {

class Sandbox;
struct WriteGuard;

/// Prepared before the fork, since the gate may have threads.
struct KeeperOrders {
  const char* program = nullptr;
  std::vector<char*> arguments;    ///< Ends with null.
  std::vector<char*> environment;  ///< Ends with null.
  const char* directory = nullptr;
  bool fixed_addresses = false;
  const Sandbox* sandbox = nullptr;
  const WriteGuard* write_guard = nullptr;
  std::vector<int> descriptors;  ///< Become 0, 1, 2, ... in the program.
  /// The keeper writes two ints here, the program's id and then its wait status. End of input means "stop".
  int lifeline = -1;
  int grace_seconds = 0;
};

/// The body of a freshly forked keeper.
[[noreturn]] void keep(const KeeperOrders& orders);

/// In a forked child: leaves the gate's session, takes `name`, and closes everything but `descriptors`,
/// which become 0, 1, 2, ...
void detach(const char* name, std::vector<int> descriptors);

}  // namespace kernel_gate
