#include "gate/check/failures.hpp"

#include <algorithm>

namespace kernel_gate {
namespace {

// Addresses, sizes and process ids differ between two occurrences of one fault.
std::string without_numbers(std::string_view text) {
  std::string words;
  bool in_number = false;
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    in_number = std::isdigit(code) != 0 || (in_number && (std::isxdigit(code) != 0 || letter == 'x'));
    if (!in_number) words += letter;
  }
  return words;
}

void make_calls(ForkedWorker& worker, const Job& job, std::int64_t calls) {
  if (job.is_invoked()) {
    worker.invoke(job.cell);
    return;
  }
  worker.make_inputs(job.cell);
  CallPreparation preparation = job.preparation;
  preparation.call_by_call = preparation.call_by_call || worker.has_before_call();
  worker.prepare_timing(preparation);
  for (const std::int64_t last = worker.calls_made() + calls; worker.calls_made() <= last;)
    worker.time_block(plain_clock(job.cell), 1 + calls / 200);
}

/// A process for each of `sides`, all alive until the last is done. Each first serves the `earlier` rows.
std::optional<Failure> run_again(std::initializer_list<Side> sides, const Job& job, std::int64_t calls,
                                 std::uint32_t seed, Servers& servers, const JobGroup& earlier = {}) {
  std::vector<std::unique_ptr<ForkedWorker>> workers;
  try {
    for (const Side side : sides) {
      ForkedWorker& worker = *workers.emplace_back(servers.fork_worker(side, job.file_run(side)));
      worker.load(job.path[side], job.cell, seed);
      for (const Job* before : earlier) make_calls(worker, *before, 0);
      make_calls(worker, job, calls);
    }
  } catch (const WorkerFailed& failed) {
    return failed.failure;
  }
  return std::nullopt;
}

/// For a row that is broken at head. If both sides ran one workload file, base tells whose fault that is.
std::optional<std::string> describe_base(const Job& job, const Failures& failures) {
  if (job.base_copy == BaseCopy::own)
    return failures.base ? std::optional("Base is broken too, in another way: " + failures.base->cause + ".")
                         : std::nullopt;
  if (!failures.base) return "It works with base's library, so look at the change to the library.";
  if (without_numbers(failures.base->cause) == without_numbers(failures.head.value().cause))
    return "It fails alike with base's library, so look at the workload itself.";
  return "It fails with base's library too, in another way: " + failures.base->cause + ".";
}

}  // namespace

void record_failures(Job& job, const Failures& failures) {
  const auto is_unsupported = [&](Side side) { return failures[side] && failures[side]->is_unsupported; };
  // What base can do and head cannot is the change's fault, unless their runtimes differ.
  if (std::ranges::count_if(both_sides, is_unsupported) >= (job.baseline_runtime.empty() ? 2 : 1)) {
    job.give_up(Status::unsupported, failures[is_unsupported(Side::head) ? Side::head : Side::base]->cause);
    return;
  }
  Status status = Status::broken_at_head;
  if (!failures.head) {
    status = job.base_copy == BaseCopy::heads_for_lack ? Status::added : Status::broken_at_base;
  } else if (failures.base && job.base_copy == BaseCopy::own &&
             without_numbers(failures.base->cause) == without_numbers(failures.head->cause)) {
    status = Status::broken_on_both;
  }
  const Failure& shown = failures.head ? *failures.head : failures.base.value();
  job.give_up(status, shown.cause, shown.log);
  if (status == Status::broken_on_both && shown.is_in_rerun)
    job.row.notes.emplace_back(
        "The gate runs a suite many times in one folder, and this failed only in a later run.");
  if (status == Status::broken_at_head) {
    if (auto note = describe_base(job, failures)) job.row.notes.push_back(std::move(*note));
  }
}

void record_absent_gpu(Job& job, const std::string& problem) {
  job.give_up(Status::unreachable,
              "It needs a GPU, and none answers (" + problem + "). Run it on a machine that has one");
}

bool is_broken_by_priming(Side side, const Job& job, std::int64_t calls, std::uint32_t seed,
                          Servers& servers) {
  if (!job.pauses[side]) return false;
  Job plain = job;
  plain.pauses = {};
  return run_again({side}, job, calls, seed, servers) && !run_again({side}, plain, calls, seed, servers);
}

bool is_broken_by(const JobGroup& earlier, const Job& job, std::int64_t calls, std::uint32_t seed,
                  Servers& servers) {
  return !earlier.empty() && run_again({Side::base}, job, calls, seed, servers, earlier) &&
         !run_again({Side::base}, job, calls, seed, servers);
}

void investigate_failures(Job& job, Failures failures, std::int64_t calls, std::uint32_t seed,
                          Servers& servers) {
  if (job.cell.configuration.device == Device::cuda) {
    if (const GpuProbe gpu = servers.probe_gpu(job.runtime(Side::head)); !gpu.name) {
      job.give_up(Status::unreachable, "The GPU stopped answering: " + gpu.problem);
      return;
    }
  }
  for (const Side side : both_sides) {
    const bool needs_rerun = failures[side] ? failures[side]->out_of_memory : calls > 0;
    if (needs_rerun) failures[side] = run_again({side}, job, calls + calls / 2, seed, servers);
  }
  if (!failures.base && !failures.head && !run_again({Side::base, Side::base}, job, calls, seed, servers)) {
    failures.head = run_again({Side::base, Side::head}, job, calls, seed, servers);
    if (failures.head)
      failures.head->cause =
          "It runs out of memory where a second copy of base fits: " + failures.head->cause;
  }
  if (failures.base || failures.head) {
    record_failures(job, failures);
  } else {
    job.give_up(Status::unsupported,
                "Each side runs alone, but the two ran out of memory together. Use a smaller batch size");
  }
}

}  // namespace kernel_gate
