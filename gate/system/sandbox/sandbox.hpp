#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "gate/system/environment.hpp"
#include "gate/system/files.hpp"

namespace kernel_gate {

struct SandboxLimits {
  std::int64_t memory_bytes = 0;  ///< Resident, and not backed by a file.
  std::int64_t disk_bytes = 0;
  std::int64_t processes = 0;  ///< Threads count too.
};

/// Replaces each 0. The defaults are half of this machine's memory, and an eighth more for files.
SandboxLimits with_defaults(SandboxLimits limits);

/// What a confined program finds, each at its usual path. Nothing else exists for it.
struct SandboxView {
  std::vector<fs::path> shown;   ///< Read-only. Those that do not exist are left out.
  std::vector<fs::path> hidden;  ///< Even within a shown folder, but for what is shown within them.
  fs::path writable;  ///< With namespaces, it starts empty, and lives in memory as long as the Sandbox.
};

enum class Breach { none, memory, disk, processes };

/// The system's programs, libraries and toolkits, with the home folder hidden.
SandboxView view_of_system(const Environment& environment);

/// Namespaces, Landlock and seccomp, for the commands that name it. Each has its own processes and no
/// network, and all share the writable folder. Where user namespaces are not allowed, stricter rules for the
/// other two take their place.
class Sandbox {
 public:
  using Namespaces = std::vector<int>;

  /// Throws UsageError if this system will not make one.
  Sandbox(SandboxView view, const SandboxLimits& limits);
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;
  ~Sandbox();

  [[nodiscard]] bool has_namespaces() const { return static_cast<bool>(user_); }
  [[nodiscard]] const fs::path& writable() const { return view_.writable; }
  /// As its programs know it.
  [[nodiscard]] fs::path temporary_folder() const;
  /// Only the variables that steer interpreters, compilers and frameworks, with a new home for their caches.
  [[nodiscard]] Environment environment_from(const Environment& environment, const fs::path& home) const;

  /// Where the gate finds the writable folder. Its content is untrusted.
  [[nodiscard]] fs::path writable_from_outside() const;

  /// Which limit was passed since the last time of asking, as a sentence. A full folder is emptied.
  /// A program can be the first to know that it `lacked_room`.
  [[nodiscard]] std::optional<std::string> take_breach(bool lacked_room) const;

  /// The descriptors that `enter` needs, under any numbers.
  [[nodiscard]] Namespaces namespaces() const;

  /// In a freshly forked process. It returns in a confined child, which is to run the program. The caller
  /// stays outside, kills all inside once a limit is passed, and ends as the child does.
  void enter(const Namespaces& namespaces) const;

 private:
  /// Gives the reason if it cannot.
  std::optional<std::string> hold_namespaces();
  /// In the program's own process.
  void confine() const;
  [[noreturn]] void watch(pid_t program) const;

  SandboxView view_;
  SandboxLimits limits_;
  Descriptor user_;
  Descriptor mounts_;
  Descriptor folder_;
  std::atomic<Breach>* breach_ = nullptr;  ///< Shared with forks, until they run a program.
};

}  // namespace kernel_gate
