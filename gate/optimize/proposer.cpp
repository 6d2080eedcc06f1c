// The proposers whose rewrites come as text.
#include "gate/optimize/proposer.hpp"

#include <algorithm>

#include "gate/optimize/reply.hpp"
#include "gate/system/secrets.hpp"
#include "reporters/plain_text.hpp"

namespace kernel_gate::optimize {
namespace {

constexpr std::size_t longest_quoted_reply = 1000;

class ModelProposer final : public Proposer {
 public:
  ModelProposer(Model& model, Briefing briefing) : model_(model), briefing_(std::move(briefing)) {}

  Proposal propose(const Optimization& job, int round, const Allowance& allowance) override {
    const Lineage lineage = choose_lineage(job, round);
    const Answer answer = ask_within(model_, rewrite_prompt(briefing_, job, lineage),
                                     static_cast<int>(job.candidates.size()) + 1, allowance);
    Proposal proposal{.parent = lineage.parent, .problem = answer.problem, .tokens = answer.tokens};
    try {
      if (!answer.problem.empty()) throw UnusableReply(answer.problem);
      const ReplyParts parts =
          read_reply(answer.text, model_.is_program() ? Fences::optional : Fences::required);
      proposal.idea = parts.idea;
      const std::string& parent = lineage.parent == 0 ? job.original : job.candidate(lineage.parent).source;
      proposal.source = make_rewrite(briefing_.file, plain_source(parent), parts.code);
    } catch (const UnusableReply& unusable) {
      proposal.problem = unusable.what();
      proposal.log =
          shortened(printable(answer.text.empty() ? answer.log : answer.text), longest_quoted_reply);
    }
    return proposal;
  }

 private:
  Model& model_;
  Briefing briefing_;
};

class FileProposer final : public Proposer {
 public:
  FileProposer(Rewritable file, std::vector<std::string> paths)
      : file_(std::move(file)), paths_(std::move(paths)) {}

  Proposal propose(const Optimization& job, int /*round*/, const Allowance& /*allowance*/) override {
    const auto next = std::ranges::find_if(paths_, [&](const std::string& path) {
      return std::ranges::count(job.candidates, path, &Candidate::idea) == 0;
    });
    if (next == paths_.end()) throw Exhausted("Every file was tried.");
    Proposal proposal{.idea = *next};
    try {
      proposal.source = make_rewrite(file_, plain_source(job.original),
                                     {redact(plain_source(read_input_file(*next, largest_file_bytes)))});
    } catch (const UnusableReply& unusable) {
      proposal.problem = unusable.what();
    }
    return proposal;
  }

 private:
  Rewritable file_;
  std::vector<std::string> paths_;
};

}  // namespace

Answer ask_within(Model& model, std::string prompt, int number, const Allowance& allowance) {
  constexpr std::int64_t shortest_useful_reply = 200;
  Question question{.prompt = std::move(prompt), .limit_seconds = allowance.seconds, .number = number};
  if (allowance.tokens) question.most_tokens = *allowance.tokens - estimate_tokens(question.prompt);
  if (question.most_tokens && *question.most_tokens < shortest_useful_reply)
    throw Exhausted("The limit on tokens leaves too few for another question.");
  return model.ask(question);
}

std::unique_ptr<Proposer> model_proposer(Model& model, Briefing briefing) {
  return std::make_unique<ModelProposer>(model, std::move(briefing));
}

std::unique_ptr<Proposer> file_proposer(Rewritable file, std::vector<std::string> paths) {
  return std::make_unique<FileProposer>(std::move(file), std::move(paths));
}

}  // namespace kernel_gate::optimize
