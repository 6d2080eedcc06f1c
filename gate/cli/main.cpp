#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <span>

#include "gate/cli/command_line.hpp"
#include "gate/cli/console.hpp"
#include "gate/publish/github/job_files.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/system/clean_up.hpp"
#include "gate/system/interrupt.hpp"
#include "gate/system/secrets.hpp"
#include "reporters/annotations.hpp"
#include "reporters/plain_text.hpp"

namespace {

using namespace kernel_gate;

int fail(ExitCode code, const std::string& cause) {
  const std::string message = redact(cause);
  print(stderr, "kernel-gate: " + printable(message) + "\n");
  if (github::is_under_actions()) {
    print_commands(stderr, error_annotation(message));
    github::write_job_error(message);
  }
  return static_cast<int>(code);
}

// If one were closed, a socket would take its number and receive the report.
void fill_standard_descriptors() {
  for (int descriptor = 0; descriptor <= STDERR_FILENO; ++descriptor) {
    if (fcntl(descriptor, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
}

/// Any process can read a command line, and a database's URL may hold its password.
std::vector<std::string> take_words(int argc, char** argv) {
  std::vector<std::string> words(argv, argv + argc);
  for (char* word : std::span(argv, words.size())) {
    char* const rest = std::strstr(word, "://");
    if (rest != nullptr && std::strstr(word, "postgres") != nullptr)
      std::memset(rest + 3, '*', std::strlen(rest + 3));
  }
  return words;
}

int run_command_line(const std::vector<std::string>& words) {
  try {
    return static_cast<int>(dispatch(
        {run_command(),    report_command(),    merge_command(),    comment_command(), init_command(),
         doctor_command(), calibrate_command(), bench_command(),    profile_command(), bisect_command(),
         verify_command(), scan_command(),      optimize_command(), jobs_command(),    mcp_command(),
         upload_command(), serve_command(),     token_command(),    backup_command(),  export_command(),
         move_command(),   agent_command()},
        words));
  } catch (const Interrupted&) {
    wait_for_clean_up();
    throw;
  } catch (const UsageError& error) {
    return fail(ExitCode::usage_error, error.what());
  } catch (const std::exception& error) {
    return fail(ExitCode::tool_error, std::string("failed: ") + error.what());
  }
}

}  // namespace

int main(int argc, char** argv) {
  fill_standard_descriptors();
  hide_tokens_from_proc();
  catch_interrupts();
  try {
    const int status = run_command_line(take_words(argc, argv));
    wait_for_clean_up();
    return status;
  } catch (const Interrupted& interrupted) {
    // Dying of the signal tells a calling shell to stop too.
    std::signal(interrupted.signal, SIG_DFL);
    std::raise(interrupted.signal);
    return 128 + interrupted.signal;
  }
}
