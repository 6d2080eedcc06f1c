// The proposers whose rewrites come as text.
#include "gate/optimize/proposer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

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
    note_silence(answer);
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
  /// The same failure again and again is not about a prompt: a key is wrong, or the credit is spent.
  void note_silence(const Answer& answer) {
    constexpr int most_repeats = 3;
    const bool repeats = std::exchange(last_problem_, answer.problem) == answer.problem;
    silences_ = answer.tokens > 0 ? 0 : repeats ? silences_ + 1 : 1;
    if (silences_ == most_repeats)
      throw ModelUnavailable(
          fmt::format("{} questions in a row got no answer. {}", most_repeats, answer.problem));
  }

  Model& model_;
  Briefing briefing_;
  std::string last_problem_;
  int silences_ = 0;
};

class FileProposer final : public Proposer {
 public:
  FileProposer(Rewritable file, std::vector<std::string> paths)
      : file_(std::move(file)), paths_(std::move(paths)) {}

  Proposal propose(const Optimization& job, int /*round*/, const Allowance& /*allowance*/) override {
    while (next_ < paths_.size()) {
      Proposal proposal{.idea = paths_[next_++]};
      if (!entry_exists(proposal.idea)) continue;  // From an earlier sitting.
      try {
        proposal.source =
            take_own_rewrite(file_, plain_source(job.original),
                             redact(plain_source(read_input_file(proposal.idea, largest_file_bytes))));
      } catch (const UnusableReply& unusable) {
        proposal.problem = unusable.what();
      }
      const auto is_same = [&](const Candidate& each) {
        return each.idea == proposal.idea && plain_source(each.source) == proposal.source;
      };
      if (std::ranges::none_of(job.candidates, is_same)) return proposal;
    }
    throw Exhausted("Every file was tried.");
  }

 private:
  Rewritable file_;
  std::vector<std::string> paths_;
  std::size_t next_ = 0;
};

}  // namespace

Answer ask_within(Model& model, std::string prompt, int number, const Allowance& allowance) {
  constexpr std::int64_t shortest_useful_reply = 200;
  Question question{.prompt = std::move(prompt), .limit_seconds = allowance.seconds, .number = number};
  question.on_progress = [&](std::int64_t tokens) {
    if (allowance.progress != nullptr)
      allowance.progress->update(fmt::format("about {} tokens so far", tokens));
  };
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
