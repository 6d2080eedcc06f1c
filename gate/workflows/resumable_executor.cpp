#include "gate/workflows/resumable_executor.hpp"

#include "gate/execute/travel.hpp"
#include "gate/remote/any_executor.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/system/files.hpp"
#include "gate/system/hash.hpp"

namespace kernel_gate {
namespace {

constexpr auto longest_kept = std::chrono::days(7);

std::optional<Measurements> recall(const fs::path& file) {
  try {
    const auto bytes = read_start(file, std::string::npos);
    return bytes ? std::optional(unpack_measurements(*bytes)) : std::nullopt;
  } catch (const UsageError&) {
    return std::nullopt;  // It was cut short.
  }
}

void remove_old_files(const fs::path& folder) {
  for (const fs::path& file : newest_first(folder)) {
    std::error_code gone;
    if (fs::last_write_time(file, gone) + longest_kept < fs::file_time_type::clock::now())
      fs::remove(file, gone);
  }
}

}  // namespace

Measurements ResumableExecutor::execute(const Task& task, Progress& progress) {
  if (files_.empty()) remove_old_files(folder_);
  Task essence = task;
  essence.facts = {.machine = task.facts.machine};
  series_ = hash_text(series_ + pack(essence));
  const fs::path& file = files_.emplace_back(folder_ / series_);
  std::optional<Measurements> measurements = recall(file);
  has_recalled_ = measurements.has_value();
  if (!has_recalled_) {
    require_runners_reached(measurements.emplace(inner_.execute(task, progress)));
    write_file(file, pack(*measurements));
  }
  return std::move(*measurements);
}

void ResumableExecutor::forget() {
  for (const fs::path& file : std::exchange(files_, {})) remove_tree(file);
}

}  // namespace kernel_gate
