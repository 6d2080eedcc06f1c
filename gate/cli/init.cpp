#include <fmt/format.h>

#include "gate/cli/command_line.hpp"
#include "gate/cli/console.hpp"
#include "gate/config/starter_config.hpp"
#include "gate/plan/config_files.hpp"
#include "gate/result/units.hpp"
#include "gate/result/usage_error.hpp"
#include "gate/revision/discovery.hpp"
#include "gate/revision/snapshot.hpp"
#include "gate/revision/suite_discovery.hpp"
#include "gate/system/text.hpp"
#include "reporters/plain_text.hpp"

namespace kernel_gate {
namespace {

constexpr std::string_view example =
    R"(Found no benchmark. If you have one, try `kernel-gate run -- python YOURS.py`.
Or write a Python file like this one, anywhere in the repository:

    import torch

    def make_inputs(batch_size, dtype="float32", device="cpu"):
        return (torch.randn(batch_size, 1024, dtype=getattr(torch, dtype), device=device),)

    def run(x):
        return torch.softmax(x, dim=-1)

)";

void refuse_to_replace(const std::string& name, const Arguments& arguments) {
  if (!arguments.one("--force"))
    throw UsageError(fmt::format("{} exists already. Edit it, or pass --force to replace it.", name));
}

void write_config(const Git& repository, const std::string& name) {
  const fs::path& root = repository.root();
  const auto files = list_working_files(repository, {"--cached", "--others", "--exclude-standard"});
  const auto workloads = discover_workloads(root, files);
  const auto commands = discover_suites(root, files);
  write_output_file(root / name,
                    starter_config(workloads, commands,
                                   entry_exists(root / "setup.py") || entry_exists(root / "CMakeLists.txt"),
                                   workloads.empty() || !sets_own_sizes(root / workloads.front())));

  std::string text =
      fmt::format("Wrote {} with {}.\n", name, format_count(commands.size() + workloads.size(), "workload"));
  for (const FoundCommand& command : commands) text += fmt::format("  {}\n", printable_line(command.text));
  if (!commands.empty())
    text +=
        "The commands were found by reading the files. Give them their arguments, and remove those that you "
        "do not want.\n";
  for (const std::string& workload : workloads) text += fmt::format("  {}\n", printable_line(workload));
  print(stdout, text.append(workloads.empty() && commands.empty() ? example : ""));
}

ExitCode init(const Arguments& arguments) {
  const Git repository = Git::enclosing(fs::current_path());
  const fs::path& root = repository.root();
  const auto existing = find_config_file(root);
  if (!arguments.one("--workflow")) {
    if (existing) refuse_to_replace(*existing, arguments);
    write_config(repository, existing.value_or(config_file_names.front()));
    print(stdout, "Next: change a kernel, then `kernel-gate run`. `init --workflow` gates pull requests.\n");
    return ExitCode::passed;
  }
  if (entry_exists(root / workflow_path)) refuse_to_replace(workflow_path, arguments);
  if (!existing) write_config(repository, config_file_names.front());
  write_output_file(root / workflow_path, starter_workflow(install_command([&](const std::string& name) {
                      return read_start(root / name, 65536);
                    })));
  print(stdout,
        fmt::format("Wrote {}.\nNext: check its `pip install` lines, commit, and open a pull request.\n",
                    workflow_path));
  return ExitCode::passed;
}

}  // namespace

Subcommand init_command() {
  return {"init",
          "Find the benchmarks and workloads, and write a commented .kernel-gate.yml",
          {{"--workflow", "", "Write a GitHub workflow, and the configuration only if there is none"},
           {"--force", "", "Replace an existing file"}},
          init};
}

}  // namespace kernel_gate
