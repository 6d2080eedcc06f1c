#include "gate/remote/agent.hpp"

#include "gate/execute/executor.hpp"
#include "gate/execute/travel.hpp"
#include "gate/remote/allocation.hpp"
#include "gate/remote/delivery.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/system/clean_up.hpp"
#include "gate/system/secrets.hpp"
#include "gate/system/stopwatch.hpp"

namespace kernel_gate::remote {
namespace {

class SentProgress final : public Progress {
 public:
  explicit SentProgress(ClientLine& line) : line_(line) {}

  void stage(const std::string& text) override { line_.send(Kind::stage, text); }
  void announce(const std::string& text) override { line_.send(Kind::announce, text); }
  // Seldom, since each wakes programs beside those that are timed.
  void update(const std::string& text) override {
    if (since_update_.seconds() < 1) return;
    since_update_ = {};
    line_.send(Kind::update, text);
  }

 private:
  ClientLine& line_;
  Stopwatch since_update_;
};

void carry_out(Order order, ObjectStore& store, ClientLine& line) {
  Delivery delivery(std::move(order), store);
  SentProgress progress(line);
  Measurements run = execute_here(delivery.task(), delivery, progress);
  // Slurm signals the workers too, and their deaths are no finding.
  throw_if_interrupted();
  delivery.explain_absent_files(run);
  line.send(Kind::measured, kernel_gate::pack(run));
}

void serve_one(ClientLine& line, ObjectStore& store,
               const std::function<std::string(const std::string&)>& answer) {
  try {
    const Message message = line.receive();
    if (message.kind == Kind::order) carry_out(unpack_order(message.body), store, line);
    if (message.kind == Kind::question) line.send(Kind::answer, answer(message.body));
  } catch (const std::exception& error) {
    throw_if_interrupted();
    line.send(dynamic_cast<const UsageError*>(&error) != nullptr ? Kind::usage_error : Kind::failure,
              redact(error.what()));
  }
}

}  // namespace

void serve_client(double timeout_seconds, const std::function<std::string(const std::string&)>& answer) {
  const std::vector<Descriptor> claimed_cores = keep_to_allocation();
  {
    ClientLine line(timeout_seconds);
    ObjectStore store(cache_directory().value(), line);
    line.send(Kind::ready);
    store.prune();
    try {
      while (true) serve_one(line, store, answer);
    } catch (const Stopped<Measurements>& stopped) {
      line.send(Kind::stopped, kernel_gate::pack(stopped.findings));
    } catch (const Interrupted&) {
      line.send(Kind::stopped);
    }
  }
  // Whatever outlasts a job is killed.
  forget_interrupt();
  wait_for_clean_up();
}

}  // namespace kernel_gate::remote
