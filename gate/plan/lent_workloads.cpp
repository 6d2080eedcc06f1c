#include "gate/plan/lent_workloads.hpp"

#include "gate/config/matrix.hpp"
#include "gate/revision/discovery.hpp"
#include "gate/revision/snapshot.hpp"

namespace kernel_gate {

std::vector<std::string> lendable_workloads(const Git& repository, const Config& file, const Config& flags) {
  std::vector<std::string> paths;
  for (const WorkloadEntry& entry : select_workloads(file, flags)) paths.push_back(entry.path.value);
  if (paths.empty())
    paths = discover_workloads(
        repository.root(), list_working_files(repository, {"--cached", "--others", "--exclude-standard"}));
  std::erase_if(paths, [&](const std::string& path) {
    return usual_runtime_of(path) == nullptr || is_self_contained(path) ||
           !entry_exists(repository.root() / path);
  });
  return paths;
}

}  // namespace kernel_gate
