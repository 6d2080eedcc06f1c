#include "gate/mcp/tasks.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "gate/result/usage_error.hpp"
#include "gate/system/process_tree.hpp"
#include "gate/system/secrets.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::mcp {
namespace {

constexpr int most_waiting = 16;
constexpr double seconds_to_clean_up = 5;

}  // namespace

Tasks::~Tasks() {
  if (!running_) return;
  cancel(running_->task.id);
  while (!has_ended(running_->process.id()) && running_->cancelled->seconds() < seconds_to_clean_up)
    usleep(10'000);
}

const Task& Tasks::add(Task task) {
  if (std::ranges::count(tasks_, Task::State::queued, &Task::state) >= most_waiting)
    throw UsageError(fmt::format("{} jobs are waiting already. Wait for one, or cancel some.", most_waiting));
  if (const Task* earlier = find(task.id); earlier != nullptr && !earlier->is_over())
    throw UsageError("That job is not over yet. Wait for it with `get_job`.");
  tasks_.remove_if([&](const Task& earlier) { return earlier.id == task.id; });
  Task& added = tasks_.emplace_back(std::move(task));
  if (!running_ && std::ranges::count(tasks_, Task::State::queued, &Task::state) == 1) start(added);
  return added;
}

const Task* Tasks::find(const std::string& id) const {
  const auto found = std::ranges::find(tasks_, id, &Task::id);
  return found == tasks_.end() ? nullptr : &*found;
}

void Tasks::cancel(const std::string& id) {
  const auto task = std::ranges::find(tasks_, id, &Task::id);
  if (task == tasks_.end() || task->is_over()) return;
  if (task->state == Task::State::queued) {
    task->state = Task::State::cancelled;
  } else if (!running_->cancelled) {
    running_->cancelled.emplace();
    kill(running_->process.id(), SIGTERM);
  }
}

bool Tasks::advance() {
  if (!running_) {
    const auto next = std::ranges::find(tasks_, Task::State::queued, &Task::state);
    if (next != tasks_.end()) start(*next);
    return next != tasks_.end();
  }
  const auto status = running_->process.wait_briefly();
  running_->task.progress = redact(trim(last_lines(running_->log.tail(), 1)));
  if (status || (running_->cancelled && running_->cancelled->seconds() > seconds_to_clean_up)) finish(status);
  return true;
}

void Tasks::start(Task& task) {
  // This very binary, even if an upgrade has replaced its file.
  Command command{.arguments = {fmt::format("/proc/{}/exe", getpid())}, .directory = directory_};
  command.arguments.insert(command.arguments.end(), task.arguments.begin(), task.arguments.end());
  if (task.optimization.empty()) command.environment = environment_for_user_code();
  command.environment.erase("GITHUB_ACTIONS");  // A gate would publish by itself.
  try {
    running_ = std::make_unique<Running>(task, command);
    task.state = Task::State::running;
  } catch (const std::exception& error) {
    task.state = Task::State::failed;
    task.output = error.what();
  }
}

void Tasks::finish(const std::optional<ExitStatus>& status) {
  Task& task = running_->task;
  // A gate that fails has done its work, and has written its result. So has one that was stopped, in part.
  const bool is_done =
      status && !status->signal() && (task.result.empty() ? status->succeeded() : entry_exists(task.result));
  task.state = is_done ? Task::State::finished : Task::State::failed;
  if (!is_done && running_->cancelled) task.state = Task::State::cancelled;
  task.output = redact(is_done ? running_->output.tail() : cause_of_failure(running_->log.tail()));
  if (task.state == Task::State::failed && status->signal()) task.output = "It " + status->describe() + ".";
  running_.reset();
}

}  // namespace kernel_gate::mcp
