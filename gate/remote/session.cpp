#include "gate/remote/session.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <semaphore>

#include "gate/execute/executor.hpp"
#include "gate/execute/travel.hpp"
#include "gate/result/units.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/system/secret_text.hpp"
#include "gate/system/secrets.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::remote {
namespace {

constexpr int usual_slurm_jobs = 4;
constexpr double longest_setup_seconds = 900;
constexpr double seconds_to_stop = 5;

/// sshd drops connections once ten are logging in.
class LoginTurn {
 public:
  explicit LoginTurn(const std::function<void()>& check) {
    while (!turns().try_acquire_for(std::chrono::milliseconds(50))) check();
  }
  LoginTurn(const LoginTurn&) = delete;
  LoginTurn& operator=(const LoginTurn&) = delete;
  ~LoginTurn() { turns().release(); }

 private:
  static std::counting_semaphore<>& turns() {
    static std::counting_semaphore<> free_turns(8);
    return free_turns;
  }
};

bool mentions_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  const std::string plain = lower_case(text);
  return std::ranges::any_of(parts, [&](std::string_view part) { return mentions(plain, part); });
}

/// "job 12 (Resources)", from the watcher's latest line.
std::string describe_waiting_job(const std::string& log) {
  const std::size_t start = log.rfind(queued_marker);
  const std::size_t end = log.find('\n', start);
  if (end == std::string::npos) return "";
  const std::string line = log.substr(start + queued_marker.size(), end - start - queued_marker.size());
  return fmt::format("job {} ({})", line.substr(0, line.find(' ')), line.substr(line.find(' ') + 1));
}

}  // namespace

bool Lost::is_clusters_doing() const {
  return mentions_any(log, {"preempt", "node failure", "time limit"});
}

Session::Session(const Runner& runner, std::string host, Progress& progress, std::function<void()> check)
    : runner_(runner), host_(std::move(host)), progress_(progress), check_(std::move(check)) {}

Session::~Session() {
  if (since_beat_) hang_up(seconds_to_stop);
}

void Session::start(const Demand& demand) {
  log_in();
  if (runner_.slurm) queue(*runner_.slurm, demand);
  connection_->write(agent_script(runner_));
  await_job();
  while (const auto message = await(longest_setup_seconds)) {
    if (message->kind == Kind::refused) {
      hang_up(seconds_to_stop);  // The cause comes on the other stream, and may be behind.
      refuse(fmt::format("{}\n{}", message->body, log()));
    }
    if (message->kind == Kind::lacks_program) connection_->write(read_start(own_program, SIZE_MAX).value());
    if (message->kind != Kind::ready) continue;
    since_beat_.emplace();
    connection_->clear_log();
    return;
  }
  throw Lost(last_words("its set-up did not finish"), log());
}

void Session::log_in() {
  if (!host_.empty()) progress_.stage("Connecting");
  const LoginTurn turn([&] {
    throw_if_interrupted();
    check_();
  });
  connection_.emplace(shell_on(host_));
  connection_->write(greeting_script());
  if (!await(runner_.timeout))
    throw Unreachable(last_words(fmt::format("{} did not answer in {}", host_, format_time(runner_.timeout))),
                      log());
  connection_->clear_log();
}

void Session::queue(const SlurmSettings& slurm, const Demand& demand) {
  connection_->write(partitions_script(slurm));
  const auto listed = await(runner_.timeout);
  if (listed && listed->body == "127")
    refuse(host_.empty() ? "this machine has no Slurm commands. Name the cluster's login node, as in "
                           "--on slurm://login.example.org."
                         : "its login node has no Slurm commands on PATH. Check the host.");
  if (listed && listed->body == "step")
    refuse(
        "this shell is in a step that `srun` started, which holds its allocation. Leave `--on` out here, or "
        "run the gate under `salloc`.");
  if (!listed || listed->body != "0") {
    hang_up(1);
    throw Unreachable(last_words("Slurm did not answer"), log());
  }
  connection_->write(job_script(choose_srun_options(slurm, demand, connection_->log())));
  connection_->clear_log();
}

void Session::await_job() {
  const double limit = runner_.slurm ? runner_.queue_timeout : runner_.timeout;
  std::string waiting;
  for (const Stopwatch queued; queued.seconds() < limit && !connection_->has_ended();) {
    if (const auto message = await(0)) {
      node_ = message->body;
      held_.emplace();
      progress_.stage("Running on " + node_);
      return;
    }
    if (const std::string now = describe_waiting_job(connection_->log()); now != waiting)
      progress_.stage("Queued as " + (waiting = now));
    if (mentions_any(waiting, {"(partitionconfig", "(partitiontimelimit", "(partitionnodelimit", "(invalid",
                               "perjob"}))
      refuse(fmt::format(
          "Slurm would never start {}. Check its `slurm` settings against the cluster's limits.", waiting));
  }
  if (!connection_->has_ended())
    throw Unreachable(
        fmt::format("{} did not start in {}", waiting.empty() ? "its job" : waiting, format_time(limit)), "");
  hang_up(1);
  if (runner_.slurm && mentions_any(log(), {"invalid", "unrecognized", "can not be satisfied",
                                            "configuration is not available"}))
    refuse("Slurm refuses its jobs. Check its `slurm` settings.\n" + log());
  throw Unreachable(last_words("its job did not start"), log());
}

std::optional<Message> Session::await(double seconds) {
  const Stopwatch waiting;
  do {
    throw_if_interrupted();
    check_();
    if (since_beat_ && since_beat_->seconds() > runner_.timeout / beats_in_timeout &&
        !connection_->is_sending()) {
      connection_->write(frame(Kind::alive));
      since_beat_.emplace();
    }
    if (auto message = connection_->exchange()) return message;
  } while (!connection_->has_ended() && std::min(waiting.seconds(), connection_->silent_seconds()) < seconds);
  if (connection_->has_ended()) hang_up(1);
  return std::nullopt;
}

Message Session::await_agent() {
  const std::optional<Message> message = await(runner_.timeout);
  if (!message && !connection_->has_ended()) {
    since_beat_.reset();
    throw Lost(fmt::format("{} was silent for {}", node_, format_time(runner_.timeout)), log());
  }
  if (!message || message->kind == Kind::stopped) {
    hang_up(seconds_to_stop);
    throw Lost(last_words(fmt::format("its job on {} was killed", node_)), log());
  }
  if (message->kind == Kind::usage_error) refuse(message->body);
  if (message->kind == Kind::failure)
    throw std::runtime_error(fmt::format("on runner {}: {}", runner_.name, message->body));
  return *message;
}

Measurements Session::carry_out(const Order& order, const Shipment& shipment) {
  connection_->write(frame(Kind::order, pack(order)));
  try {
    while (true) {
      const auto [kind, body] = await_agent();
      if (kind == Kind::measured) return unpack_measurements(body);
      if (kind == Kind::stage) progress_.stage(body);
      if (kind == Kind::update) progress_.update(body);
      if (kind == Kind::announce) progress_.announce(body);
      if (kind != Kind::wants) continue;
      for (const std::string& digest : split(body, '\n')) connection_->send_object(shipment.locate(digest));
    }
  } catch (const Interrupted& interrupted) {
    const std::string findings = hang_up(seconds_to_stop);
    if (findings.empty()) throw;
    throw Stopped<Measurements>{interrupted, unpack_measurements(findings)};
  }
}

std::string Session::ask(const std::string& question) {
  connection_->write(frame(Kind::question, question));
  while (true) {
    if (Message message = await_agent(); message.kind == Kind::answer) return std::move(message.body);
  }
}

std::string Session::hang_up(double seconds) {
  since_beat_.reset();
  connection_->hang_up();
  std::string findings;
  for (const Stopwatch waiting; waiting.seconds() < seconds;) {
    const auto message = connection_->exchange();
    if (message && message->kind == Kind::stopped) findings = message->body;
    if (!message && connection_->is_drained()) break;
  }
  return findings;
}

std::string Session::log() const {
  constexpr std::size_t most_lines = 12;
  std::vector<std::string> lines = split(replace_all(connection_->log(), "\r", ""), '\n');
  std::erase_if(lines, [](const std::string& line) { return line.starts_with(queued_marker); });
  // The set-up's own secrets are unknown here, but a trace of it names them.
  Environment assigned;
  for (const std::string& word : split(replace_all(connection_->log(), "\n", " "), ' ')) {
    const std::size_t equals = word.find('=');
    if (equals != std::string::npos)
      assigned[word.substr(0, equals)] = replace_all(word.substr(equals + 1), "'", "");
  }
  return redact(SecretFinder(assigned).masked(trim(last_lines(join_lines(lines), most_lines))));
}

std::string Session::last_words(const std::string& otherwise) const {
  const std::vector<std::string> lines = lines_of(log());
  const auto slurms =
      std::ranges::find_if(lines, [](const std::string& line) { return mentions(line, "***"); });
  std::string words = slurms != lines.end() ? replace_all(slurms->substr(slurms->find("***")), "***", "")
                      : lines.empty()       ? otherwise
                                            : lines.back();
  words = trim(words);
  if (words.ends_with('.')) words.pop_back();
  return words;
}

void Session::refuse(const std::string& problem) const {
  throw UsageError(trim(fmt::format("Runner {}: {}", runner_.name, problem)));
}

std::vector<std::string> list_slots(const Runner& runner) {
  if (!runner.slurm) return runner.hosts;
  return std::vector(static_cast<std::size_t>(runner.nodes.value_or(usual_slurm_jobs)),
                     runner.hosts.empty() ? "" : runner.hosts.front());
}

Located python_on(const Runner& runner, const Located& own, const Config& file) {
  const bool is_unnamed = own.where == unnamed_interpreter;
  if (runner.python && (is_unnamed || (file.python && file.python->where == own.where)))
    return *runner.python;
  if (!is_unnamed) return own;
  // A shared file system has this machine's environment too, unless the set-up chooses another.
  const fs::path program = find_program(own.value, inherited_environment()).value_or("");
  const bool is_suggested = runner.setup.empty() && !is_within_any(program, {"/usr", "/bin"});
  return {is_suggested ? program.string() : "", own.where};
}

}  // namespace kernel_gate::remote
