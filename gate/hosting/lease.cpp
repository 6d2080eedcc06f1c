#include "gate/hosting/lease.hpp"

#include <fmt/format.h>

#include "gate/system/rest.hpp"

namespace kernel_gate::hosting {
namespace {

constexpr std::chrono::seconds time_between_renewals{1};
constexpr double longest_silence_seconds = store::lease_seconds * 2.0 / 3;

}  // namespace

Lease::Lease(const Host& host, const store::HostedJob& job)
    : host_(host),
      job_(job),
      standing_(job.is_cancelled ? store::Standing::cancelled : store::Standing::held),
      renewing_([this](const std::stop_token& stop) {
        while (rest(time_between_renewals, stop)) renew();
      }) {}

store::Standing Lease::standing() const {
  const std::lock_guard lock(mutex_);
  return since_renewal_.seconds() > longest_silence_seconds ? store::Standing::lost : standing_;
}

void Lease::tell(store::JobNews news) {
  const std::lock_guard lock(mutex_);
  if (!news.result) news.result = std::move(news_.result);
  news_ = std::move(news);
}

void Lease::end(store::JobNews news) {
  renewing_ = {};
  tell(std::move(news));
  while (!renew() && standing() != store::Standing::lost) std::this_thread::sleep_for(time_between_renewals);
}

bool Lease::renew() {
  std::unique_lock lock(mutex_);
  store::JobNews news = news_;
  news_.result.reset();
  lock.unlock();
  const Stopwatch since_asking;
  try {
    const store::Standing standing = host_.store.report(job_, news);
    lock.lock();
    standing_ = standing;
    since_renewal_ = since_asking;
    return true;
  } catch (const std::exception& error) {
    host_.log(fmt::format("Job {} could not be saved: {}", job_.id, error.what()));
    lock.lock();
    if (!news_.result) news_.result = std::move(news.result);
    return false;
  }
}

}  // namespace kernel_gate::hosting
