#include "gate/worker/fork_server.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "gate/result/usage_error.hpp"
#include "gate/system/process_tree.hpp"
#include "gate/system/stopwatch.hpp"
#include "gate/system/text.hpp"
#include "gate/worker/worker_process.hpp"

namespace kernel_gate {
namespace {

using Json = nlohmann::json;

// A first import from a cold network disk can take minutes.
constexpr double start_limit_seconds = 600;
constexpr double reply_limit_seconds = 60;

Json plan_as_json(const ImportPlan& plan) {
  const auto texts = [](const std::vector<fs::path>& paths) {
    return std::vector<std::string>(paths.begin(), paths.end());
  };
  return {{"snapshot", plan.snapshot.string()},
          {"roots", texts(plan.roots)},
          {"mirrors", texts(plan.mirrors)},
          {"environments", texts(plan.environments)},
          {"shared_modules", plan.shared_modules}};
}

}  // namespace

ForkServer::ForkServer(Command command, const std::string& runtime)
    : is_confined_(command.sandbox != nullptr) {
  command.arguments.push_back(runtime);
  {
    auto [ours, theirs] = socket_pair();
    process_ =
        std::make_unique<Process>(command, std::vector{log_.descriptor(), log_.descriptor(), theirs.get()});
    channel_ = Channel(std::move(ours));
  }
  const auto greeting = receive(start_limit_seconds);
  const Json reply = greeting ? Json::parse(*greeting) : Json{{"error", "it stopped while starting"}};
  if (reply.contains("error")) {
    const std::string log = log_.tail();
    const bool is_noexec = log.find("failed to map segment") != std::string::npos;
    const char* fix = is_noexec ? ". Set TMPDIR to a folder that allows programs to run." : "";
    throw UsageError(trim(fmt::format("{} cannot run {}: {}{}\n{}", command.arguments[0], runtime,
                                      reply["error"].get<std::string>(), fix, log)));
  }
  id_ = command.sandbox ? descendants_of(process_->id()).at(0) : process_->id();
  torch_version_ = reply.value("torch", "");
}

ForkServer::ForkServer(std::unique_ptr<WorkerProcess> paused)
    : channel_(paused->hand_over()),
      paused_(std::move(paused)),
      is_confined_(paused_->launcher().server.sandbox != nullptr),
      id_(paused_->id()) {}

ForkServer::~ForkServer() = default;

bool ForkServer::is_alive() const {
  const std::scoped_lock lock(mutex_);
  return !channel_.closed() && !has_ended(id_);
}

void ForkServer::warm_up(Device device, const std::optional<AuditRole>& role) {
  const std::scoped_lock lock(mutex_);
  if (!warm_devices_.insert(device).second) return;
  channel_.send(Json{{"do", "warm_up"},
                     {"device", name_of(device)},
                     {"is_audit", role.has_value()},
                     {"will_compile", role && role->will_compile}}
                    .dump());
  if (!receive(start_limit_seconds)) throw ServerLost("the fork server stopped answering\n" + log_.tail());
}

pid_t ForkServer::fork_worker(const Launcher& launcher, int socket, int log, std::uint32_t layout_seed) {
  const Json request{{"do", "fork"},
                     {"layout_seed", layout_seed},
                     {"environment", launcher.environment},
                     {"imports", plan_as_json(launcher.imports)},
                     {"audit", launcher.audit ? Json{{"is_reference", launcher.audit->is_reference},
                                                     {"reference_copy", launcher.audit->reference_copy}}
                                              : Json()}};
  const std::scoped_lock lock(mutex_);
  channel_.send(request.dump(-1, ' ', false, Json::error_handler_t::replace), {socket, log});
  const auto reply = receive(reply_limit_seconds);
  if (reply) {
    const pid_t named = Json::parse(*reply).at("worker");
    if (!is_confined_) return *workers_.insert(named).first;
    for (const pid_t process : descendants_of(id_, workers_)) {
      if (inner_id_of(process) == named) return *workers_.insert(process).first;
    }
  }
  throw ServerLost("the fork server stopped answering\n" + log_.tail());
}

std::vector<pid_t> ForkServer::processes_of(pid_t worker) const {
  const std::scoped_lock lock(mutex_);
  std::set<pid_t> others = workers_;
  others.erase(worker);
  return descendants_of(id_, others);
}

std::optional<ExitStatus> ForkServer::end_worker(pid_t worker) {
  const std::scoped_lock lock(mutex_);
  workers_.erase(worker);
  if (channel_.closed()) return std::nullopt;
  const pid_t named = is_confined_ ? inner_id_of(worker) : worker;
  kill_descendants(id_, workers_);
  channel_.send(Json{{"do", "reap"}, {"worker", named}}.dump());
  const auto reply = receive(reply_limit_seconds);
  if (!reply) return std::nullopt;
  // Catches what was being forked or orphaned during the first sweep.
  kill_descendants(id_, workers_);
  return ExitStatus{Json::parse(*reply).at("status")};
}

std::optional<std::string> ForkServer::receive(double limit_seconds) {
  for (const Stopwatch waiting; !channel_.closed() && waiting.seconds() < limit_seconds;) {
    if (auto message = channel_.receive_briefly()) return message;
  }
  channel_.close();
  return std::nullopt;
}

}  // namespace kernel_gate
