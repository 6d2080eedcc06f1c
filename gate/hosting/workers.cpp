#include "gate/hosting/workers.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <thread>

#include "gate/hosting/job_run.hpp"
#include "gate/system/files.hpp"
#include "gate/system/rest.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::hosting {
namespace {

constexpr std::chrono::milliseconds time_between_looks{250};
constexpr std::chrono::seconds time_after_failure{5};

/// Whoever had this name before is dead, since we hold the lock. A restarted server can thus take its jobs
/// back without waiting for their leases.
std::string name_of_holder(const Descriptor& lock) {
  struct stat status {};
  const auto boot = read_start("/proc/sys/kernel/random/boot_id", 100);
  if (!boot || fstat(lock.get(), &status) != 0) return new_secret();
  return fmt::format("{} {} {}", trim(*boot), status.st_dev, status.st_ino);
}

fs::path work_folder(const Host& host) {
  return host.folder / "running-jobs";
}

void work_for(const Host& host, const Site& site, const std::string& holder, const std::stop_token& stop) {
  do {
    try {
      while (!stop.stop_requested()) {
        const auto job = host.store.claim_job({site.name, holder, site.is_remote});
        if (!job) break;
        const fs::path folder = work_folder(host) / job->id;
        fs::create_directories(folder);
        fs::permissions(work_folder(host), fs::perms::owner_all);
        run_job(host, site, *job, fs::canonical(folder), stop);
        remove_tree(folder);
      }
    } catch (const std::exception& error) {
      host.log(fmt::format("No job could be started: {}", error.what()));
      rest(time_after_failure, stop);
    }
  } while (rest(time_between_looks, stop));
}

}  // namespace

Descriptor try_to_hold(const fs::path& folder) {
  Descriptor lock(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return flock(lock.get(), LOCK_EX | LOCK_NB) == 0 ? std::move(lock) : Descriptor();
}

void keep_working(const Host& host, const std::stop_token& stop) {
  Descriptor lock = try_to_hold(host.folder);
  while (!lock && rest(time_between_looks, stop)) lock = try_to_hold(host.folder);
  if (!lock) return;
  remove_tree(work_folder(host));
  const std::string holder = name_of_holder(lock);
  std::vector<std::jthread> workers;
  if (host.obstacle.empty()) {
    for (const Site& site : host.sites) workers.emplace_back([&] { work_for(host, site, holder, stop); });
  }
  while (rest(std::chrono::hours(1), stop)) continue;
  workers.clear();
  remove_tree(work_folder(host));
}

}  // namespace kernel_gate::hosting
