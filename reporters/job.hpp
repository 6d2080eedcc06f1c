#pragma once

#include "gate/result/optimization.hpp"
#include "reporters/terminal.hpp"

// A job of `optimize`. In sentences, names are between backticks.
namespace kernel_gate {

/// Enough of a job's id to name it.
std::string short_id(const std::string& id);

/// "2.31x (2.20x to 2.42x)"
std::string describe_speedup(const Speedup& speedup);

/// "kept", "no gain", "rejected", "pending".
std::string fate_word(Fate fate);

/// "rejected by `accuracy`. ...", "kept, at 1.50x."
std::string describe_fate(const Candidate& candidate);

/// The answer, in a few words.
std::string job_headline(const Optimization& job);

/// How the answer came about: the proposer, the counts, the target and the cost.
std::vector<std::string> describe_job(const Optimization& job);

/// The candidates, the winner's diff and verification, and the answer last.
std::string render_job_terminal(const Optimization& job, const TerminalStyle& style);
std::string render_candidate(const Candidate& candidate);
std::string render_job_list(const std::vector<Optimization>& jobs);

std::string render_job_markdown(const Optimization& job);
/// Of the winner's pull request.
std::string branch_of_winner(const Optimization& job);
std::string title_of_winner(const Optimization& job);
/// The winner alone, within GitHub's limit on a body.
std::string render_pull_request(const Optimization& job);

}  // namespace kernel_gate
