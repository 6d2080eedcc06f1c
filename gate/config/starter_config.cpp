#include "gate/config/starter_config.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/config/config.hpp"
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

std::string starter_config(const std::string& workload, const std::vector<std::string>& lines,
                           bool has_build_script) {
  return fmt::format("{}{}{}{}\nworkloads:\n  - path: {}\n{}", settings, lines.empty() ? "" : "\n",
                     join_lines(lines), has_build_script ? build_advice : "", yaml_text(workload),
                     workload_extras);
}

std::string install_command(const std::function<std::optional<std::string>(const std::string&)>& read) {
  const bool uses_pytest = std::ranges::any_of(
      config_file_names, [&](const char* name) { return mentions(read(name).value_or(""), "pytest"); });
  const std::string start = uses_pytest ? "pip install numpy pytest-benchmark" : "pip install numpy";
  if (read("requirements.txt")) return start + " -r requirements.txt";
  const bool is_package = read("setup.py") || mentions(read("pyproject.toml").value_or(""), "[project]");
  return is_package ? start + " setuptools ." : start;
}

std::string starter_workflow(const std::string& install, const std::optional<StarterDashboard>& dashboard) {
  std::string text = replace_all(std::string(workflow), "<install>", install);
  if (!dashboard) return text;
  // A push that cancelled the one before would leave a gap in the history.
  text = replace_all(text, "${{ github.ref }}", "${{ github.event.pull_request.number || github.sha }}");
  text = replace_all(
      text, "  merge_group:\n",
      fmt::format("  merge_group:\n  push:\n    branches:\n      - {}\n", yaml_text(dashboard->branch)));
  return text + "        with:\n          dashboard-url: " + yaml_text(dashboard->url) +
         "\n          dashboard-token: ${{ secrets.KERNEL_GATE_TOKEN }}\n";
}

}  // namespace kernel_gate
