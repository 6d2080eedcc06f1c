#include "gate/worker/suite_calls.hpp"

#include <nlohmann/json.hpp>

#include "gate/system/text.hpp"

namespace kernel_gate {

void SuiteCursor::open(const Cell& cell) {
  const Suite& suite = cell.suite.value();
  const ImportPlan& imports = worker_.launcher().imports;
  // What the suite is told to write into the checkout goes into its copy.
  const std::string checkout = imports.mirrors.back();
  std::vector<std::string> arguments;
  for (const std::string& word : suite.arguments) {
    arguments.push_back(replace_all(word + "/", checkout + "/", imports.snapshot.string() + "/"));
    arguments.back().pop_back();
  }
  worker_.request("the import", {{"do", "open_suite"},
                                 {"arguments", arguments},
                                 {"module", suite.module},
                                 {"directory", suite.directory},
                                 {"environment", suite.environment},
                                 {"timers", cell.timers},
                                 {"seed", cell.call.seed}});
}

std::vector<std::string> SuiteCursor::list_test_files() {
  const nlohmann::json reply = worker_.request("pytest's collection", {{"do", "list_test_files"}});
  read_failures(reply);
  if (!failures_.empty()) throw WorkerFailed(worker_.launcher().side, failures_.begin()->second.failure);
  return reply.at("files");
}

std::optional<TimerCall> SuiteCursor::next(bool lists) {
  return step(std::nullopt, false, lists);
}

CallTrial SuiteCursor::try_call() {
  const nlohmann::json reply = worker_.request("a call", {{"do", "try_call"}});
  CallTrial trial{
      .is_on_gpu = reply.at("is_on_gpu"), .holds_graph = reply.at("holds_graph"), .files = reply.at("files")};
  if (const nlohmann::json& code = reply.at("foreign_code"); code.is_array())
    code.get_to(trial.foreign_code.emplace());
  return trial;
}

void SuiteCursor::reach(const Cell& cell) {
  const Side side = worker_.launcher().side;
  const CallPlace& wanted = cell.call.places[side].value();
  try {
    while (!place_ || !place_->names_same_call(wanted)) {
      if (step(wanted.test, cell.call.needs_earlier_calls, false)) continue;
      const auto failed = failures_.contains(wanted.test) ? failures_.find(wanted.test) : failures_.find("");
      throw WorkerFailed(side, failed != failures_.end()
                                   ? failed->second.failure
                                   : Failure{"The suite does not reach this call of its timer in every run"});
    }
  } catch (WorkerFailed& failed) {
    failed.failure.is_in_rerun = true;
    throw;
  }
}

nlohmann::json SuiteCursor::start() {
  return request_next(std::nullopt, false, false);
}

nlohmann::json SuiteCursor::request_next(const std::optional<std::string>& test, bool calls, bool lists) {
  return worker_.request("the suite's code between two timers",
                         {{"do", "next_timer"},
                          {"test", test ? nlohmann::json(*test) : nullptr},
                          {"calls", calls},
                          {"lists", lists}});
}

std::optional<TimerCall> SuiteCursor::step(const std::optional<std::string>& test, bool calls, bool lists) {
  const nlohmann::json reply = request_next(test, calls, lists);
  read_failures(reply);
  const nlohmann::json& described = reply.at("call");
  if (described.is_null()) return std::nullopt;
  TimerCall call{.place = {.test = described.at("test"), .title = described.at("title")}};
  call.place.occurrence = occurrences_[{call.place.test, call.place.title}]++;
  call.place.position = place_ ? place_->position + 1 : 0;
  place_ = call.place;
  if (!lists) return call;
  described.at("details").get_to(call.details);
  call.own_timer = described.at("own_timer");
  call.line = described.at("line");
  call.threads = described.at("threads");
  call.is_graphed = described.at("is_graphed");
  return call;
}

void SuiteCursor::read_failures(const nlohmann::json& reply) {
  for (const nlohmann::json& entry : reply.at("failures")) {
    const Failure failure{entry.at("error"), last_lines(entry.at("traceback").get<std::string>(), 60)};
    failures_.emplace(entry.at("test"),
                      TestFailure{worker_.as_users_see_it(failure), entry.at("is_benchmark")});
  }
}

}  // namespace kernel_gate
