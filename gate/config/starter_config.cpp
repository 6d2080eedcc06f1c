#include "gate/config/starter_config.hpp"

#include <fmt/format.h>

#include "gate/result/units.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate {
namespace {

constexpr std::string_view settings =
    R"(# Settings for kernel-gate. Those above `workloads` hold for all, and a workload can override them.

band: 2%              # changes within this, either way, count as equivalent
probability: 0.95     # how sure a verdict must be
# block_above: 5%     # a slowdown between the band and this only warns; default: the band
# outputs: warn       # changed outputs fail the gate unless this is set
)";

constexpr std::string_view axes = R"(
runtimes: [pytorch_eager]  # also torch_compile, cuda_graphs, onnxruntime, libtorch and more
dtypes: [float32]     # also float16, bfloat16, float64
batch_sizes: [1, 8]
# device: auto        # a GPU if there is one; a workload that needs one says `device: cuda`
)";

constexpr std::string_view build_advice = R"(
# If the workloads use compiled extensions, each side must build its own:
# build: pip install --no-build-isolation .
)";

constexpr std::string_view workload_extras =
    R"(    # cases:            # further keyword arguments of make_inputs
    #   long: {sequence_length: 2048}
    # overrides:
    #   - when: {batch_size: 1}
    #     band: 5%
)";

constexpr std::string_view workflow = R"(name: kernel-gate

on:
  pull_request:
  merge_group:

permissions:
  contents: read
  pull-requests: write # for the comment

concurrency:
  group: kernel-gate-${{ github.ref }}
  cancel-in-progress: true

jobs:
  kernel-gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false # or a workload could read the token
          submodules: recursive
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - name: Install what the workloads import
        run: |
          pip install torch --index-url https://download.pytorch.org/whl/cpu
          <install>
      - uses: )" KERNEL_GATE_REPOSITORY "/action@v" KERNEL_GATE_VERSION "\n";

}  // namespace

std::string starter_config(const std::vector<std::string>& workloads,
                           const std::vector<FoundCommand>& commands, bool has_build_script,
                           bool takes_batch_sizes) {
  std::string text = fmt::format("{}{}{}\n", settings, workloads.empty() && !commands.empty() ? "" : axes,
                                 has_build_script ? build_advice : "");
  if (!takes_batch_sizes) text = replace_all(text, "batch_sizes: [1, 8]\n", "");
  if (workloads.empty() && commands.empty()) {
    return text +
           "# With none listed, every file that defines make_inputs and run is gated.\n# workloads:\n#   - "
           "path: kernels/attention.py\n";
  }
  text += "workloads:\n";
  for (const FoundCommand& command : commands) {
    text += fmt::format("  - command: {}\n{}", yaml_text(command.text),
                        command.needs_gpu ? "    device: cuda\n" : "");
    if (!command.timers.empty()) text += "    timers:\n";
    for (const std::string& timer : command.timers) text += fmt::format("      - {}\n", yaml_text(timer));
  }
  if (!commands.empty())
    text += "    # paths: [src/kernels/**]   # a change to no such file skips this command\n";
  for (const std::string& workload : workloads) text += fmt::format("  - path: {}\n", yaml_text(workload));
  return text.append(workloads.empty() ? "" : workload_extras);
}

std::string starter_workflow(const std::string& install) {
  return replace_all(std::string(workflow), "<install>", install);
}

}  // namespace kernel_gate
