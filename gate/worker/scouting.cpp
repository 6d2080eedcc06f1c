#include "gate/worker/scouting.hpp"

#include <nlohmann/json.hpp>

namespace kernel_gate {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(OutlinedFunction, name, is_method, first, last, body)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FileOutline, rest, functions)

namespace {

std::string whole_path(const WorkerProcess& worker, const std::string& file) {
  return worker.launcher().imports.snapshot / file;
}

std::vector<std::string> whole_paths(const WorkerProcess& worker, const auto& files) {
  std::vector<std::string> paths;
  for (const std::string& file : files) paths.push_back(whole_path(worker, file));
  return paths;
}

}  // namespace

std::map<std::string, FileOutline> read_outlines(WorkerProcess& worker,
                                                 const std::vector<std::string>& files) {
  const nlohmann::json found =
      worker.request("reading the change", {{"do", "outline"}, {"files", whole_paths(worker, files)}})
          .at("outlines");
  std::map<std::string, FileOutline> outlines;
  for (std::size_t index = 0; index < files.size(); ++index) {
    if (!found.at(index).is_null()) found[index].get_to(outlines[files[index]]);
  }
  return outlines;
}

void watch_change(WorkerProcess& scout, const FunctionEdits& edits, const std::set<std::string>& files) {
  FunctionEdits by_whole_path;
  for (const auto& [file, functions] : edits) by_whole_path[whole_path(scout, file)] = functions;
  scout.request("reading the change",
                {{"do", "watch_change"}, {"edits", by_whole_path}, {"files", whole_paths(scout, files)}});
}

bool find_reach(WorkerProcess& scout) {
  const nlohmann::json reached = scout.request("following its code", {{"do", "find_reach"}}).at("reached");
  return !reached.is_array() || !reached.empty();
}

std::optional<Pause> find_pause(WorkerProcess& scout) {
  const nlohmann::json reply = scout.request("listing its imports", {{"do", "find_pause"}});
  if (reply.at("landmark").is_null()) return std::nullopt;
  Pause pause{.landmark = reply["landmark"],
              .seconds = reply.at("seconds"),
              .draws = reply.at("draws"),
              .obstacle = reply.at("obstacle"),
              .seconds_of_load = reply.at("seconds_of_load"),
              .bytes_of_scout = scout.own_memory()};
  for (const nlohmann::json& late : reply.at("late_imports"))
    pause.late_imports.push_back({late.at(0), late.at(1), late.at(2)});
  return pause;
}

}  // namespace kernel_gate
