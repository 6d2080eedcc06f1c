#pragma once

#include "gate/optimize/model.hpp"
#include "gate/optimize/prompt.hpp"
#include "gate/system/progress.hpp"

namespace kernel_gate::optimize {

struct Proposal {
  int parent = 0;
  std::string idea;
  std::string source;   ///< The whole file, plain.
  std::string problem;  ///< Why there is no source.
  std::string log;
  std::int64_t tokens = 0;
};

/// What a job's limits leave for one proposal.
struct Allowance {
  std::optional<std::int64_t> tokens;
  double seconds = 0;
  Progress* progress = nullptr;  ///< Hears how a reply grows.
};

/// There is no further proposal. The message says why, as a sentence.
struct Exhausted : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// What it proposes follows from the job, so a resumed one goes on where it was.
class Proposer {
 public:
  virtual ~Proposer() = default;

  /// Throws Exhausted or ModelUnavailable.
  virtual Proposal propose(const Optimization& job, int round, const Allowance& allowance) = 0;
};

/// Asks within the allowance, or throws Exhausted.
Answer ask_within(Model& model, std::string prompt, int number, const Allowance& allowance);

std::unique_ptr<Proposer> model_proposer(Model& model, Briefing briefing);

/// Rewrites that someone has written already, by their paths.
std::unique_ptr<Proposer> file_proposer(Rewritable file, std::vector<std::string> paths);

/// Over the declared parameters or, without any, over the recipes that the profile suggests. Throws
/// UsageError if there is nothing to search.
std::unique_ptr<Proposer> search_proposer(Subject& subject, Progress& progress);

}  // namespace kernel_gate::optimize
