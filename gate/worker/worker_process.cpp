#include "gate/worker/worker_process.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "gate/result/units.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/system/process_tree.hpp"
#include "gate/system/stopwatch.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

using Json = nlohmann::json;

bool is_compiling(pid_t worker) {
  static const std::set<std::string> compilers{"cc1",  "cc1plus", "clang", "clang++", "nvcc",
                                               "cicc", "ptxas",   "ninja", "ld"};
  return std::ranges::any_of(descendants_of(worker),
                             [](pid_t child) { return compilers.contains(name_of_process(child)); });
}

/// Gives a dying process time to finish, so that its own status is read, and not that of the gate's SIGKILL.
void await_end(pid_t worker) {
  for (const Stopwatch waiting; !has_ended(worker) && waiting.seconds() < 2;) usleep(2000);
}

}  // namespace

WorkerProcess::WorkerProcess(std::shared_ptr<ForkServer> server, const Launcher& launcher,
                             std::uint32_t layout_seed, double compile_limit_seconds)
    : server_(std::move(server)), launcher_(launcher), compile_limit_seconds_(compile_limit_seconds) {
  auto [ours, theirs] = socket_pair();
  id_ = server_->fork_worker(launcher, theirs.get(), log_.descriptor(), layout_seed);
  channel_ = Channel(std::move(ours));
  memory_at_start_ = peak_memory_of(id_);
}

WorkerProcess::~WorkerProcess() {
  try {
    end();
  } catch (...) {
    return;  // Interrupted: the server's keeper ends whatever is left.
  }
}

std::int64_t WorkerProcess::peak_memory_growth() const {
  return peak_memory_of(id_) - memory_at_start_;
}

std::int64_t WorkerProcess::own_memory() const {
  return private_memory_of(id_);
}

Channel WorkerProcess::hand_over() {
  resume();
  return std::move(channel_);
}

CpuSeconds WorkerProcess::cpu_seconds() const {
  CpuSeconds seconds;
  for (const pid_t process : suspended_) seconds[process] = cpu_seconds_of(process);
  return seconds;
}

void WorkerProcess::resume() {
  cpu_seconds_when_suspended.clear();
  for (const pid_t process : suspended_) kill(process, SIGCONT);
  kill(-id_, SIGCONT);
}

void WorkerProcess::suspend() {
  kill(-id_, SIGSTOP);
  if (!launcher_.audit) return;
  const std::vector<pid_t> before = std::exchange(neighbours_, processes_seen_by(id_));
  if (neighbours_.empty() || neighbours_ != before) suspended_ = server_->processes_of(id_);
  for (const pid_t process : suspended_) kill(process, SIGSTOP);
}

Json WorkerProcess::request(std::string_view step, const Json& message, const std::vector<int>& descriptors) {
  if (ended_) throw std::logic_error("a worker was used after it had ended");
  std::optional<GpuShare> share;
  if (shares_gpu_) share.emplace();
  resume();
  channel_.send(message.dump(-1, ' ', false, Json::error_handler_t::replace), descriptors);
  std::optional<GpuShare> none;
  const bool is_timed = message.at("do") == "time_block" || message.at("do") == "trace_block";
  const std::string text = await_reply(step, is_timed ? none : share);
  suspend();
  share.reset();
  log_.drop_old_output();

  Json reply = Json::parse(text, nullptr, false);
  if (!reply.is_object()) {
    end();
    fail({.cause = "The workload wrote to a descriptor that it does not own",
          .log = log_.tail(),
          .check = Check::harness});
  }
  if (!reply.contains("error")) return reply;
  const std::string error = reply["error"];
  // A candidate has all that its reference has, and must not end the run.
  if (reply.at("kind") == "missing" && (!launcher_.audit || launcher_.side == Side::base))
    throw UsageError(fmt::format("{}: {}", launcher_.server.arguments.front(), error));
  // A kernel's fault surfaces late, and only what the kernel printed says where it was.
  const std::string printed =
      error.find("CUDA error") == std::string::npos ? "" : last_lines(log_.tail(), 5) + "\n";
  std::vector<fs::path> own_folders = launcher_.imports.roots;
  own_folders.push_back(launcher_.imports.snapshot);
  fail({error, printed + last_lines(fold_foreign_frames(reply["traceback"], own_folders), 80),
        mentions_memory(error), false, reply.at("kind") == "unsupported", std::nullopt,
        message.at("do") == "make_inputs"});
}

double WorkerProcess::make_way(std::optional<GpuShare>& share) {
  if (!share || !share->is_asked_for()) return 0;
  const Stopwatch waiting;
  suspend();
  share.emplace();
  resume();
  return waiting.seconds();
}

std::string WorkerProcess::await_reply(std::string_view step, std::optional<GpuShare>& share) {
  const Stopwatch waiting;
  double compiling_seconds = 0;
  double suspended_seconds = 0;
  for (double checked_at = 0; !channel_.closed();) {
    if (auto reply = channel_.receive_briefly()) return std::move(*reply);
    if (has_ended(id_)) break;  // A process that it forked may hold the socket open.
    log_.drop_old_output();
    suspended_seconds += make_way(share);
    const double now = waiting.seconds() - suspended_seconds;
    if (is_compiling_ || is_compiling(id_)) compiling_seconds += now - checked_at;
    checked_at = now;
    if (compiling_seconds > 0 && on_compiling) on_compiling(now);
    if (compiling_seconds > compile_limit_seconds_)
      fail_by_timeout(step, "build_timeout", compile_limit_seconds_);
    if (now - compiling_seconds > settings_.timeout) fail_by_timeout(step, "timeout", settings_.timeout);
  }
  await_end(id_);
  const auto status = end();
  fail({fmt::format("The process {} during {}", status ? status->describe() : "was lost with its parent",
                    step),
        log_.tail(), status && status->signal() == SIGKILL, status && status->signal() != SIGKILL});
}

void WorkerProcess::fail_by_timeout(std::string_view step, std::string_view setting, double limit_seconds) {
  kill(id_, SIGABRT);  // Python's fault handler prints where each thread is.
  await_end(id_);
  end();
  fail({fmt::format("Timed out: {} took longer than `{}` ({})", step, setting, format_time(limit_seconds)),
        replace_all(log_.tail(), "Fatal Python error: Aborted\n\n", "")});
}

std::optional<ExitStatus> WorkerProcess::end() {
  if (std::exchange(ended_, true)) return std::nullopt;
  return server_->end_worker(id_);
}

bool WorkerProcess::attempt(const std::function<void()>& requests) const {
  try {
    requests();
    return true;
  } catch (const WorkerFailed&) {
    if (!is_alive()) throw;
    return false;
  }
}

void WorkerProcess::fail(Failure failure) const {
  if (const auto& sandbox = launcher_.server.sandbox) {
    const auto breach =
        sandbox->take_breach(failure.cause.find("No space left on device") != std::string::npos);
    if (breach) throw WorkerFailed(launcher_.side, {.cause = *breach, .check = Check::sandbox});
  }
  throw WorkerFailed(launcher_.side, as_users_see_it(std::move(failure)));
}

Failure WorkerProcess::as_users_see_it(Failure failure) const {
  const std::string snapshot = launcher_.imports.snapshot.string() + "/";
  const std::string shim = fs::path(launcher_.server.arguments.back()).parent_path();
  std::vector<std::string> lines = split(replace_all(failure.log.substr(0, 16384), snapshot, ""), '\n');
  std::erase_if(lines, [&](const std::string& line) {
    return line.find(shim) != std::string::npos || line.starts_with("Extension modules:") ||
           line.starts_with("  File \"<frozen");
  });
  failure.log = fmt::format("{}", fmt::join(lines, "\n"));
  constexpr std::size_t longest_cause = 240;
  failure.cause = replace_all(failure.cause, snapshot, "");
  if (failure.cause.size() > longest_cause) failure.cause = failure.cause.substr(0, longest_cause) + "...";
  return failure;
}

}  // namespace kernel_gate
