#pragma once

#include <sys/types.h>

#include <cstdint>
#include <set>
#include <string>
#include <vector>

// Views of /proc. A process that has gone simply has no threads, children or libraries.
namespace kernel_gate {

std::vector<pid_t> all_processes();
/// In order of creation, unless ids have wrapped around.
std::vector<pid_t> threads_of(pid_t process);

/// Parents come before their children. The `left_out` ones take their own descendants with them.
std::vector<pid_t> descendants_of(pid_t process, const std::set<pid_t>& left_out = {});

/// Whether it has exited, reaped or not.
bool has_ended(pid_t process);

/// Sends SIGKILL to every descendant, and to any that appear meanwhile. Reaping is up to their parents.
/// The `spared` ones live on, with all that they started.
void kill_descendants(pid_t process, const std::set<pid_t>& spared = {});

/// The program's name, cut to 15 characters.
std::string name_of_process(pid_t process);

/// Resident bytes; 0 if unknown.
std::int64_t peak_memory_of(pid_t process);
/// In bytes: what it has written to, and shares with no other process.
std::int64_t private_memory_of(pid_t process);

/// The ids that its own /proc lists, which in a sandbox is much quicker than `descendants_of`.
std::vector<pid_t> processes_seen_by(pid_t process);

/// Its id in its own namespace; 0 if it has gone.
pid_t inner_id_of(pid_t process);

/// Of all its threads, those that have ended included.
double cpu_seconds_of(pid_t process);

/// How long its first thread has waited for a core.
double waiting_seconds_of(pid_t process);

/// The files that are mapped as code.
std::vector<std::string> libraries_of(pid_t process);

}  // namespace kernel_gate
