#include <fmt/format.h>

#include "gate/cli/command_line.hpp"
#include "gate/cli/console.hpp"
#include "gate/pipeline/config_files.hpp"
#include "gate/pipeline/starter_config.hpp"
#include "gate/result/units.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/revision/discovery.hpp"
#include "gate/revision/snapshot.hpp"
#include "reporters/plain_text.hpp"

namespace kernel_gate {
namespace {

constexpr std::string_view example =
    R"(Found no workload yet. Write a Python file like this one, anywhere in the repository:

    import torch

    def make_inputs(batch_size, dtype="float32", device="cpu"):
        return (torch.randn(batch_size, 1024, dtype=getattr(torch, dtype), device=device),)

    def run(x):
        return torch.softmax(x, dim=-1)

)";

ExitCode init(const Arguments& arguments) {
  const Git repository = Git::enclosing(fs::current_path());
  const fs::path& root = repository.root();
  const auto existing = find_config_file(root);
  if (existing && !arguments.one("--force"))
    throw UsageError(fmt::format("{} exists already. Edit it, or pass --force to replace it.", *existing));

  const auto workloads = discover_workloads(root, list_working_files(repository, {"--cached", "--others"}));
  const std::string name = existing.value_or(config_file_names.front());
  write_output_file(root / name, starter_config(workloads, entry_exists(root / "setup.py") ||
                                                               entry_exists(root / "CMakeLists.txt")));

  std::string text = fmt::format("Wrote {} with {}.\n", name, format_count(workloads.size(), "workload"));
  for (const std::string& workload : workloads) text += fmt::format("  {}\n", printable_line(workload));
  print(stdout, fmt::format("{}{}Next: change a kernel, then `kernel-gate run`.\n", text,
                            workloads.empty() ? example : ""));
  return ExitCode::passed;
}

}  // namespace

Subcommand init_command() {
  return {"init",
          "Find the workloads and write a commented .kernel-gate.yml",
          {{"--force", "", "Replace an existing file"}},
          init};
}

}  // namespace kernel_gate
