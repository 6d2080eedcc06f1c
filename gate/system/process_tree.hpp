#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

// Views of /proc. A process that has gone simply has no threads, children or libraries.
namespace kernel_gate {

/// In order of creation, unless ids have wrapped around.
std::vector<pid_t> threads_of(pid_t process);

/// Parents come before their children.
std::vector<pid_t> descendants_of(pid_t process);

/// Whether it has exited, reaped or not.
bool has_ended(pid_t process);

/// Sends SIGKILL to every descendant, and to any that appear meanwhile. Reaping is up to their parents.
void kill_descendants(pid_t process);

/// The program's name, cut to 15 characters.
std::string name_of_process(pid_t process);

/// The files that are mapped as code.
std::vector<std::string> libraries_of(pid_t process);

}  // namespace kernel_gate
