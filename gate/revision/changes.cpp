#include "gate/revision/changes.hpp"

#include <sys/wait.h>

#include <stdexcept>

#include "gate/system/text.hpp"

namespace kernel_gate {

Changes find_changes(const Sides<Snapshot>& snapshots) {
  const Completed diff = Git("/").attempt({"diff", "--no-index", "--no-ext-diff", "--name-status", "-z",
                                           "--find-renames", snapshots.base.root, snapshots.head.root});
  const bool differs = diff.status && !diff.status->signal() && WEXITSTATUS(diff.status->wait_status) == 1;
  if (!diff.succeeded() && !differs) throw std::runtime_error("could not compare the snapshots: " + diff.log);

  const std::vector<std::string> fields = split(diff.output, '\0');
  const std::size_t root_length = snapshots.base.root.native().size() + 1;  // The same for head.
  Changes changes;
  for (std::size_t index = 0; index < fields.size();) {
    const bool renamed = fields[index++].starts_with('R');
    const std::string first = fields.at(index++).substr(root_length);
    changes.files.insert(first);
    if (!renamed) continue;
    const std::string second = fields.at(index++).substr(root_length);
    changes.files.insert(second);
    changes.renames[second] = first;
  }
  return changes;
}

}  // namespace kernel_gate
