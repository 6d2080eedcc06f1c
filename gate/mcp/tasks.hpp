#pragma once

#include <list>
#include <memory>

#include "gate/system/captured_log.hpp"
#include "gate/system/files.hpp"
#include "gate/system/process.hpp"
#include "gate/system/stopwatch.hpp"

namespace kernel_gate::mcp {

/// One run of this program on behalf of a tool.
struct Task {
  enum class State { queued, running, finished, failed, cancelled };

  std::string id;
  std::string tool;
  std::vector<std::string> arguments;
  fs::path result;           ///< The JSON that it writes, if it is no optimisation.
  std::string optimization;  ///< The id of the stored job that it works on.

  State state = State::queued;
  std::string progress;  ///< Its latest line.
  std::string output;    ///< The end of what it printed; for a failure, the cause.

  [[nodiscard]] bool is_over() const { return state > State::running; }
};

/// They run one at a time, since two would disturb each other's timings.
class Tasks {
 public:
  explicit Tasks(fs::path directory) : directory_(std::move(directory)) {}
  Tasks(const Tasks&) = delete;
  Tasks& operator=(const Tasks&) = delete;
  /// Lets a running one save its state.
  ~Tasks();

  /// It replaces one with its id that is over. Throws UsageError if that is not, or too many are waiting.
  const Task& add(Task task);
  /// Null if there is none.
  [[nodiscard]] const Task* find(const std::string& id) const;
  [[nodiscard]] const std::list<Task>& all() const { return tasks_; }
  /// A running one is over once its process has cleaned up.
  void cancel(const std::string& id);

  /// Looks at the running task, for up to a tenth of a second, or starts the next. False if all are over.
  bool advance();

 private:
  struct Running {
    Running(Task& its_task, const Command& command)
        : task(its_task), process(command, {output.descriptor(), log.descriptor()}) {}

    Task& task;
    CapturedLog output;
    CapturedLog log;
    Process process;
    std::optional<Stopwatch> cancelled;
  };

  void start(Task& task);
  void finish(const std::optional<ExitStatus>& status);

  fs::path directory_;
  std::list<Task> tasks_;
  std::unique_ptr<Running> running_;
};

}  // namespace kernel_gate::mcp
