#include "gate/check/suite_listing.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/result/usage_error.hpp"
#include "gate/system/machine.hpp"
#include "gate/system/on_both_sides.hpp"
#include "gate/system/stopwatch.hpp"

namespace kernel_gate {
namespace {

// Below this, calling every row is cheaper than finding out whether that is needed.
constexpr double least_seconds_to_save = 0.5;

/// An autotuner must have the GPU to itself, and a sweep may be sized by its free memory.
void on_each_side(const std::function<void(Side)>& action) {
  if (!has_nvidia_device()) return on_both_sides(action);
  for (const Side side : both_sides) action(side);
}

void load_suite(ForkedWorker& worker, const Job& job, bool is_scout) {
  Cell cell = job.cell;
  cell.configuration.device = Device::cpu;
  worker.load(job.path[worker.launcher().side], cell, cell.call.seed, {.is_scout = is_scout});
}

void try_calls(ForkedWorker& worker, ReachWatch& reach, const Job& job, Listing& listing) {
  while (auto call = worker.suite().next(true)) {
    if (listing.calls.size() == most_rows) {
      throw UsageError(
          fmt::format("{}: it calls its timers more than {} times, which is the limit. Shorten its sweep.",
                      job.path.head, most_rows));
    }
    ListedCall& listed = listing.calls.emplace_back(ListedCall{std::move(*call)});
    const Stopwatch calling;
    try {
      listed.trial = worker.suite().try_call();
      listed.may_be_reached = reach.may_reach_row();
    } catch (const WorkerFailed& failed) {
      listed.error = failed.failure;
      if (!worker.is_alive()) throw;
    }
    listing.seconds_of_calls += calling.seconds();
  }
}

Listing list_side(Side side, const Job& job, const std::optional<ChangeMap>& change, Servers& servers) {
  Listing listing;
  std::unique_ptr<ForkedWorker> worker;
  try {
    worker = servers.fork_worker(side, job.runtime(side));
    ReachWatch reach(*worker, change);
    load_suite(*worker, job, true);
    try_calls(*worker, reach, job, listing);
  } catch (const WorkerFailed& failed) {
    listing.failures[""] = {failed.failure};
  }
  if (!worker) return listing;
  listing.failures.insert(worker->suite().failures().begin(), worker->suite().failures().end());
  try {
    if (!worker->is_alive()) return listing;
    listing.origins = worker->origins();
    listing.pause = find_pause(*worker);
  } catch (const WorkerFailed& failed) {
    listing.failures.emplace("", failed.failure);
  }
  return listing;
}

bool reaches_all_without_calls(Side side, const Job& job, const Listing& listing, Servers& servers) {
  try {
    const auto worker = start_suite(side, job, servers);
    return std::ranges::all_of(listing.calls, [&](const ListedCall& listed) {
      const auto call = worker->suite().next(false);
      return call && call->place.names_same_call(listed.place);
    });
  } catch (const WorkerFailed&) {
    return false;
  }
}

std::string with_detail(const ListedCall& call, const std::string& kind) {
  const auto detail = std::ranges::find(call.details, kind, [](const auto& entry) { return entry.first; });
  return detail == call.details.end() || detail->second.empty() ? call.name
                                                                : call.name + " " + detail->second;
}

/// `alike` share a name.
void tell_apart(const Sides<std::vector<ListedCall*>>& alike) {
  const auto count_names = [&](const auto& name_of_call) {
    std::size_t count = 0;
    for (const Side side : both_sides) {
      std::set<std::string> names;
      for (const ListedCall* call : alike[side]) names.insert(name_of_call(*call));
      count += names.size();
    }
    return count;
  };
  std::vector<std::string> kinds;
  for (const Side side : {Side::head, Side::base}) {
    for (const ListedCall* call : alike[side]) {
      for (const auto& [kind, unused] : call->details) {
        if (std::ranges::count(kinds, kind) == 0) kinds.push_back(kind);
      }
    }
  }
  for (const std::string& kind : kinds) {
    const auto longer = [&](const ListedCall& call) { return with_detail(call, kind); };
    if (count_names(longer) == count_names([](const ListedCall& call) { return call.name; })) continue;
    for (const Side side : both_sides) {
      for (ListedCall* call : alike[side]) call->name = longer(*call);
    }
  }
}

/// Calls with one title get the fewest details that tell them apart on either side, and then numbers.
void name_calls(Sides<Listing>& listings) {
  std::map<std::string, Sides<std::vector<ListedCall*>>> by_name;
  for (const Side side : both_sides) {
    for (ListedCall& call : listings[side].calls) {
      const CallPlace& place = call.place;
      call.name = place.test + (place.test.empty() || place.title.empty() ? "" : " ") + place.title;
      if (call.name.empty()) call.name = "call";
      by_name[call.name][side].push_back(&call);
    }
  }
  for (const auto& [name, alike] : by_name) tell_apart(alike);
  for (const Side side : both_sides) {
    std::set<std::string> taken;
    for (ListedCall& call : listings[side].calls) {
      const std::string plain = call.name;
      for (int number = 2; !taken.insert(call.name).second; ++number)
        call.name = fmt::format("{} #{}", plain, number);
    }
  }
}

}  // namespace

const ListedCall* Listing::find(const std::string& name) const {
  const auto found = std::ranges::find(calls, name, &ListedCall::name);
  return found == calls.end() ? nullptr : &*found;
}

bool Listing::has_failed(const std::string& test) const {
  return failures.contains("") || failures.contains(test);
}

std::unique_ptr<ForkedWorker> start_suite(Side side, const Job& job, Servers& servers) {
  auto worker = servers.fork_worker(side, job.file_run(side));
  load_suite(*worker, job, false);
  return worker;
}

Sides<Listing> list_calls(const Job& job, const std::optional<ChangeMap>& change, Servers& servers) {
  Sides<Listing> listings;
  on_each_side([&](Side side) { listings[side] = list_side(side, job, change, servers); });
  name_calls(listings);
  return listings;
}

bool needs_earlier_calls(const Job& job, const Sides<Listing>& listings, Servers& servers) {
  if (job.cell.suite.value().is_pytest || listings.head.calls.size() < 2 ||
      std::max(listings.base.seconds_of_calls, listings.head.seconds_of_calls) < least_seconds_to_save)
    return true;
  Sides<bool> can_skip;
  on_each_side(
      [&](Side side) { can_skip[side] = reaches_all_without_calls(side, job, listings[side], servers); });
  return !can_skip.base || !can_skip.head;
}

}  // namespace kernel_gate
