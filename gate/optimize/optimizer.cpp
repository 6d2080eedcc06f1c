#include "gate/optimize/optimizer.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/judge/judge.hpp"
#include "gate/optimize/gain.hpp"
#include "gate/optimize/parameters.hpp"
#include "gate/optimize/recipes/recipes.hpp"
#include "gate/optimize/reference.hpp"
#include "gate/optimize/strategy.hpp"
#include "gate/result/report_json.hpp"
#include "gate/result/units.hpp"
#include "gate/revision/remote.hpp"
#include "gate/system/hash.hpp"
#include "gate/system/interrupt.hpp"
#include "gate/system/secrets.hpp"
#include "gate/system/text.hpp"
#include "reporters/job.hpp"

namespace kernel_gate::optimize {
namespace {

constexpr double longest_answer_seconds = 1200;
constexpr const char* out_of_time = "The limit on time was reached.";
/// Each further try would give luck another chance.
constexpr std::size_t most_confirmations = 3;

/// What a whole audit is taken to cost.
constexpr double screenings_an_audit = 5;

std::string name_in_report(const Candidate& candidate) {
  return fmt::format("rewrite {}", candidate.number);
}

void record(Candidate& candidate, const Assessment& assessment) {
  candidate.fate = assessment.fate;
  candidate.check = assessment.check;
  candidate.reason = assessment.reason;
  candidate.log = assessment.log;
  candidate.speedup = assessment.speedup;
}

std::string find_repeat(const Optimization& job, const std::string& source) {
  if (source == job.original) return "It changes nothing that may change.";
  const auto same = std::ranges::find(job.candidates, source, &Candidate::source);
  return same == job.candidates.end() ? "" : fmt::format("It is the same as candidate {}.", same->number);
}

}  // namespace

Optimizer::Optimizer(Order order, JobFolder& folder, JobOrigin origin, Observer& observer)
    : order_(std::move(order)), folder_(folder), origin_(std::move(origin)), observer_(observer) {
  if (!folder_.exists()) return;
  job_ = folder_.read_with_sources();
  earlier_seconds_ = job_.duration_seconds;
  order_.file = origin_.file;
}

Optimization Optimizer::search() {
  return sit([&] {
    if (!within_limit(0, [&] { prepare(); })) {
      if (job_.id.empty())
        throw UsageError("--max-time: it ran out before the reference had been checked. Raise it.");
      job_.ending = out_of_time;
      job_.state = JobState::finished;
      return settle_for_first_figure();
    }
    JobState state = JobState::finished;
    try {
      run_rounds();
    } catch (const Exhausted& exhausted) {
      job_.ending = exhausted.what();
      if (has_never_answered() && !job_.candidates.empty() && allowance().seconds > 0)
        throw UsageError("No question got an answer. " + job_.candidates.back().reason);
    } catch (const ModelUnavailable& unavailable) {
      job_.ending = unavailable.what();
      if (has_never_answered()) throw UsageError(job_.ending);
      state = JobState::stopped;
    }
    if (!within_limit(0, [&] { choose_winner(); })) settle_for_first_figure();
    job_.state = state;
  });
}

void Optimizer::prepare() {
  open_model();
  open_subject();
  const Report baseline = subject_->check_reference(*Stage(observer_, "Checking the reference"));
  open_proposer(baseline);
  begin(baseline);
}

bool Optimizer::within_limit(double kept_back, const std::function<void()>& work) const {
  try {
    std::optional<Deadline> deadline;
    if (order_.most_seconds)
      deadline.emplace(*order_.most_seconds - earlier_seconds_ - sitting_.seconds() - kept_back);
    work();
    return true;
  } catch (const Interrupted& interrupted) {
    if (!Deadline::is_cause_of(interrupted)) throw;
    return false;
  }
}

/// A server's first answer comes when it is opened.
bool Optimizer::has_never_answered() const {
  return model_ && model_->is_program() && job_.tokens == 0;
}

Optimization Optimizer::pick(int number) {
  if (number > std::ssize(job_.candidates) || !job_.candidate(number).seems_faster())
    throw UsageError(fmt::format("--pick: candidate {} was not kept. `kernel-gate jobs {}` shows which were.",
                                 number, short_id(job_.id)));
  const auto has_won = [&] { return job_.winner && job_.winner->candidate == number; };
  // Once it is applied, the reference is gone.
  if (has_won() && read_start(origin_.file, 2 * largest_file_bytes) == job_.candidate(number).source)
    return job_;
  return sit([&] {
    open_subject();
    note_conditions();
    if (has_won()) return;
    if (auto winner = audit(number)) return crown(std::move(*winner));
    save();
    const Candidate& dropped = job_.candidate(number);
    throw UsageError(
        fmt::format("Candidate {} is dropped, so nothing was changed. {}", number, dropped.reason));
  });
}

Optimization Optimizer::sit(const std::function<void()>& work) {
  const auto stop = [&](const std::string& cause) {
    if (job_.id.empty() || job_.state != JobState::running) return;
    job_.state = JobState::stopped;
    job_.ending = cause;
    folder_.save(job_);
  };
  try {
    work();
  } catch (const Interrupted&) {
    stop("It was interrupted.");
    throw;
  } catch (const std::exception& error) {
    stop(error.what());
    throw;
  }
  save();
  return job_;
}

void Optimizer::open_model() {
  if (order_.proposer == ProposerKind::anthropic) model_ = open_anthropic(order_.model);
  if (order_.proposer == ProposerKind::openai) model_ = open_openai(order_.model);
  if (order_.proposer == ProposerKind::command) model_ = open_command(order_.command);
}

void Optimizer::open_subject() {
  if (order_.description.empty()) {
    subject_ = subject_of(order_, observer_);
  } else if (folder_.exists()) {
    subject_ = Subject::of_text(order_.request, job_.file, job_.original);
  } else {
    subject_ = write_reference(order_, *model_, observer_, job_.tokens, [&] { return allowance(); });
  }
  if (folder_.exists() && subject_->original() != job_.original)
    throw UsageError(
        fmt::format("{} has changed since the job started. Restore it, or start another job.", job_.file));
  if (order_.proposer != ProposerKind::search || declares_parameters(subject_->original())) return;
  const ProfileRun* profile = subject_->profile(*Stage(observer_, "Reading the workload"));
  if (profile != nullptr && is_bound_by_host(*profile)) subject_->prefer_host_time();
}

void Optimizer::open_proposer(const Report& baseline) {
  if (order_.language > Language::pytorch && !baseline.machine.gpu)
    throw UsageError(fmt::format("--language {} needs a GPU, and no row runs on one. Leave it out.",
                                 name_of(order_.language)));
  if (order_.proposer == ProposerKind::files) {
    proposer_ = file_proposer(subject_->rewritable(), order_.rewrites);
  } else if (!model_) {
    proposer_ = search_proposer(*subject_, *Stage(observer_, "Preparing the search"));
  } else {
    const ProfileRun* profile = subject_->profile(*Stage(observer_, "Preparing the prompt"));
    proposer_ = model_proposer(*model_, {subject_->rewritable(), subject_->other_sources(), baseline, profile,
                                         order_.language, order_.instructions});
  }
}

void Optimizer::begin(const Report& baseline) {
  if (!folder_.exists()) {
    origin_.file = subject_->location();
    const std::optional<Git> repository = origin_.file.empty() ? std::nullopt : repository_of(origin_.file);
    const auto shown = [&](const fs::path& path, const std::string& otherwise) {
      return repository ? path.lexically_relative(repository->root()).string() : otherwise;
    };
    job_.started_at = baseline.started_at;
    job_.repository = repository ? describe_remote(*repository).name : origin_.directory.filename().string();
    job_.commit = repository ? repository->find_commit("HEAD").value_or("") : "";
    job_.file = shown(origin_.file, subject_->rewritable().name);
    job_.workload = order_.workload.empty() ? job_.file : shown(order_.workload, order_.workload.filename());
    job_.original = subject_->original();
    folder_.claim();
    job_.id = folder_.id();
  }
  job_.machine = baseline.machine;
  job_.proposer = name_of(order_.proposer);
  job_.model = model_ ? model_->name() : "";
  job_.rounds = order_.rounds;
  job_.candidates_a_round = order_.candidates_a_round;
  job_.target = order_.target;
  job_.warnings = baseline.run_warnings;
  job_.state = JobState::running;
  job_.ending.clear();
  note_conditions();
  save();
}

/// A winner holds for the flags and the sources that it was measured with.
void Optimizer::note_conditions() {
  const std::string conditions = hash_text(order_.request_as_typed + subject_->fingerprint());
  if (origin_.conditions != conditions) {
    const auto present = verify_present_kernel(*subject_, observer_);
    job_.to_beat = present ? assess(*present, std::nullopt).speedup : std::nullopt;
    job_.winner.reset();
    if (folder_.exists()) folder_.save(job_);
    origin_.conditions = conditions;
  }
  folder_.save(origin_);
}

int Optimizer::next_round() const {
  if (job_.candidates.empty()) return 1;
  const int round = job_.candidates.back().round;
  return std::ranges::count(job_.candidates, round, &Candidate::round) < job_.candidates_a_round ? round
                                                                                                 : round + 1;
}

double Optimizer::seconds_kept_back() const {
  return std::min(seconds_to_confirm_, order_.most_seconds.value_or(0) * 2 / 3);
}

Allowance Optimizer::allowance() const {
  Allowance left{.seconds = longest_answer_seconds, .progress = &observer_};
  if (order_.most_tokens) left.tokens = *order_.most_tokens - job_.tokens;
  if (order_.most_seconds)
    left.seconds = std::min(
        left.seconds, *order_.most_seconds - earlier_seconds_ - sitting_.seconds() - seconds_kept_back());
  return left;
}

std::optional<std::string> Optimizer::reason_to_end() const {
  const auto reaches = [&](const Candidate& each) {
    return each.fate == Fate::kept && each.speedup->low >= *job_.target;
  };
  if (job_.target && std::ranges::any_of(job_.candidates, reaches)) return "A candidate reached the target.";
  if (next_round() > job_.rounds)
    return job_.rounds == 1 ? "Its one round is done." : fmt::format("Its {} rounds are done.", job_.rounds);
  if (allowance().seconds <= 0) return out_of_time;
  return std::nullopt;
}

/// Here, each candidate is verified at once, so that the next can learn from it. A runner gets a whole round.
bool Optimizer::is_time_to_verify() const {
  return order_.request.runners.empty() || reason_to_end() ||
         (!job_.candidates.empty() && next_round() > job_.candidates.back().round);
}

/// Otherwise only the best of the whole job is. A model learns from what the audit finds.
bool Optimizer::is_time_to_audit() const {
  const std::vector<const Candidate*> contenders = job_.contenders();
  if (contenders.empty() || contenders.front()->fate == Fate::kept) return false;
  if (job_.target && contenders.front()->speedup->median >= *job_.target) return true;
  return model_ && next_round() > job_.candidates.back().round;
}

void Optimizer::run_rounds() {
  while (true) {
    if (is_time_to_verify()) verify_pending();
    if (is_time_to_audit() && !within_limit(0, [&] { choose_winner(); })) throw Exhausted(out_of_time);
    if (const auto reason = reason_to_end()) throw Exhausted(*reason);
    try {
      propose();
    } catch (const Exhausted&) {
      verify_pending();
      throw;
    } catch (const ModelUnavailable&) {
      verify_pending();
      if (!reason_to_end()) throw;  // Else the job's own limit cut the question off.
    }
  }
}

void Optimizer::propose() {
  Candidate candidate{.number = static_cast<int>(job_.candidates.size()) + 1, .round = next_round()};
  if (model_) {
    observer_.stage(fmt::format("Asking for candidate {}", candidate.number));
    job_.strategies.resize(static_cast<std::size_t>(candidate.round));
    job_.strategies.back() = strategy_for(job_, candidate.round);
  }
  Proposal proposal = proposer_->propose(job_, candidate.round, allowance());
  job_.tokens += proposal.tokens;
  candidate.parent = proposal.parent;
  candidate.idea = proposal.idea;
  const std::string source = typed_like(job_.original, proposal.source);
  if (proposal.problem.empty()) proposal.problem = find_repeat(job_, source);
  if (proposal.problem.empty()) {
    candidate.source = source;
    candidate.diff = make_diff(job_.file, job_.original, source);
    candidate.niche = niche_of(source);
  } else {
    record(candidate, {Fate::rejected, "reply", proposal.problem, proposal.log});
  }
  job_.candidates.push_back(std::move(candidate));
  save();
}

void Optimizer::verify_pending() {
  std::vector<Candidate*> pending;
  std::vector<SourceFile> rewrites;
  std::vector<int> numbers;
  for (Candidate& candidate : job_.candidates) {
    if (candidate.fate != Fate::pending) continue;
    pending.push_back(&candidate);
    rewrites.push_back({name_in_report(candidate), candidate.source});
    numbers.push_back(candidate.number);
  }
  if (pending.empty()) return;
  // Whoever brings rewrites of their own wants a whole verdict on each.
  const bool screens = order_.proposer != ProposerKind::files;
  std::vector<Report> reports;
  const bool is_in_time = within_limit(seconds_kept_back(), [&] {
    reports = subject_->verify(
        rewrites, screens ? Care::screening : Care::usual,
        *Stage(observer_, fmt::format("{} candidate{} {}", screens ? "Screening" : "Verifying",
                                      pending.size() > 1 ? "s" : "", fmt::join(numbers, ", "))));
  });
  if (!is_in_time) throw Exhausted(out_of_time);
  for (std::size_t index = 0; index < pending.size(); ++index) {
    write_output_file(folder_.verification_of(numbers[index]), redact(write_report_json(reports[index])));
    record(*pending[index], (screens ? assess_screening : assess)(reports[index], job_.to_beat));
    if (pending[index]->seems_faster()) {
      seconds_to_confirm_ = std::max(seconds_to_confirm_,
                                     reports[index].duration_seconds * (screens ? screenings_an_audit : 1));
    }
  }
  save();
}

std::optional<Winner> Optimizer::audit(int number) {
  Candidate& candidate = job_.candidates.at(static_cast<std::size_t>(number - 1));
  const bool is_first = candidate.fate == Fate::promising;
  const std::string step = is_first ? fmt::format("Auditing candidate {}", number)
                                    : fmt::format("Measuring candidate {} again, on fresh pairs", number);
  Report report =
      subject_
          ->verify({{name_in_report(candidate), candidate.source}}, Care::winners, *Stage(observer_, step))
          .front();
  Assessment again = assess(report, job_.to_beat);
  if (is_first || again.fate != Fate::kept)
    write_output_file(folder_.verification_of(number), redact(write_report_json(report)));
  if (again.fate == Fate::kept) {
    if (is_first) record(candidate, again);
    return Winner{number, *again.speedup, std::move(report)};
  }
  if (!is_first || again.fate != Fate::rejected) {
    again.reason = fmt::format("Its {} did not hold on fresh pairs. {}",
                               format_speedup(candidate.speedup->median), again.reason);
  }
  record(candidate, again);
  return std::nullopt;
}

void Optimizer::crown(Winner winner) {
  job_.winner = std::move(winner);
  job_.pull_request_url.clear();
}

void Optimizer::choose_winner() {
  const std::vector<const Candidate*> contenders = job_.contenders();
  for (const Candidate* each : std::span(contenders).first(std::min(contenders.size(), most_confirmations))) {
    if (job_.winner && job_.winner->candidate == each->number) return;
    std::optional<Winner> found = audit(each->number);
    observer_.announce(fmt::format("Candidate {}: {}", each->number, describe_fate(*each)));
    if (found && (!job_.winner || found->speedup.median > job_.winner->speedup.median)) crown(*found);
    save();
    if (found) return;
  }
}

void Optimizer::settle_for_first_figure() {
  std::vector<const Candidate*> kept = job_.contenders();
  std::erase_if(kept, [](const Candidate* each) { return each->fate != Fate::kept; });
  if (!job_.winner && kept.empty() && !job_.contenders().empty()) {
    job_.warnings.emplace_back(
        "The limit on time left none to audit a promising candidate. Resume with a higher --max-time.");
  }
  if (kept.empty() || job_.winner) return;
  const Candidate& best = *kept.front();
  const fs::path file = folder_.verification_of(best.number);
  job_.winner = {best.number, *best.speedup,
                 judge(read_report_json(read_input_file(file, SIZE_MAX / 2), file.string()))};
  job_.warnings.emplace_back(
      "The limit on time left none to measure the winner again, so luck may have helped its figure.");
}

void Optimizer::save() {
  job_.duration_seconds = earlier_seconds_ + sitting_.seconds();
  folder_.save(job_);
  observer_.saved(job_);
}

}  // namespace kernel_gate::optimize
