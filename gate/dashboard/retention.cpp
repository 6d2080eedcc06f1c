#include "gate/dashboard/retention.hpp"

#include "gate/result/units.hpp"
#include "gate/system/rest.hpp"

namespace kernel_gate::dashboard {
namespace {

constexpr std::size_t records_a_transaction = 50;

template <typename Record, typename List>
std::size_t prune(store::Store& store, const std::optional<std::int64_t>& days, const std::stop_token& stop,
                  const List& list_older_than, void (store::Store::*remove)(const std::vector<Record>&)) {
  std::size_t removed = 0;
  // The pauses let uploads in.
  while (days && rest(std::chrono::milliseconds(10), stop)) {
    const std::vector<Record> records =
        list_older_than(current_time() - *days * seconds_a_day, records_a_transaction);
    if (records.empty()) break;
    (store.*remove)(records);
    removed += records.size();
  }
  return removed;
}

}  // namespace

void keep_pruning(store::Store& store, const Retention& retention, const std::stop_token& stop,
                  const std::function<void(const std::string&)>& log) {
  using store::Store;
  do {
    try {
      const std::size_t runs =
          prune(store, retention.others, stop, std::bind_front(&Store::oldest_runs, &store, false),
                &Store::remove_runs) +
          prune(store, retention.merges, stop, std::bind_front(&Store::oldest_runs, &store, true),
                &Store::remove_runs);
      if (runs > 0) log("Removed " + format_count(runs, "old run") + ".");
      const std::size_t jobs =
          prune(store, retention.uploaded_jobs, stop, std::bind_front(&Store::oldest_jobs, &store),
                &Store::remove_jobs) +
          prune(store, retention.hosted_jobs, stop, std::bind_front(&Store::oldest_hosted_jobs, &store),
                &Store::remove_hosted_jobs);
      if (jobs > 0) log("Removed " + format_count(jobs, "old job") + ".");
    } catch (const std::exception& error) {
      log(std::string("Old runs and jobs were not removed: ") + error.what());
    }
  } while (rest(std::chrono::hours(1), stop));
}

}  // namespace kernel_gate::dashboard
