#include "gate/plan/runner_choice.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/result/usage_error.hpp"
#include "gate/revision/interpreter.hpp"

namespace kernel_gate {

std::vector<Runner> choose_runners(const Request& request, const Config& definer, std::string_view whose) {
  std::vector<Runner> runners;
  for (const std::string& typed : request.runners) {
    std::optional<Runner> runner = find_runner(typed, definer.runners);
    if (!runner) {
      std::vector<std::string_view> known{"ssh://HOST", "slurm", "slurm://HOST"};
      for (const Runner& each : definer.runners) known.push_back(each.name);
      throw UsageError(
          fmt::format("--on: {} has no runner '{}'. {}", whose, typed.substr(0, 80), suggest(typed, known)));
    }
    if (std::ranges::count(runners, runner->name, &Runner::name) > 0)
      throw UsageError(fmt::format("--on: '{}' is repeated. Keep one.", runner->name));
    if (request.nodes) runner->nodes = request.nodes;
    runners.push_back(std::move(*runner));
  }
  return runners;
}

Located choose_own_python(const Request& request, const Config& config, const fs::path& repository) {
  return request.runners.empty() ? choose_python(Side::head, config, request.flags, repository)
                                 : choose_python(Side::head, {}, {}, repository);
}

}  // namespace kernel_gate
