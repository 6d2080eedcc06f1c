name: kernel-gate
description: Benchmarks a change against its base, and fails on a credible slowdown
branding:
  icon: activity
  color: green

inputs:
  command:
    description: A benchmark that you have, such as "pytest benchmarks" or "python bench.py". Default, those configured.
  workload:
    description: Workload files, separated by commas or lines. Default, those configured or else found.
  runtimes:
    description: Runtimes, such as "pytorch_eager"
  batch-sizes:
    description: Batch sizes, such as "1,8"
  dtypes:
    description: Dtypes, such as "float32,bfloat16"
  threads:
    description: CPU thread counts, such as "1,4"
  device:
    description: auto, cpu or cuda
  config:
    description: The configuration file. Default, .kernel-gate.yml in the repository's root.
  block-above:
    description: A smaller slowdown only warns, such as "5%". It cannot loosen what base's configuration sets.
  budget:
    description: Limit on sampling, such as "5m"
  strict:
    description: Also fail on rows without a verdict, and on a backend that is unreachable
    default: "false"
  audit:
    description: Trust nothing of the change; run it in a sandbox, and check it against base as `verify` does
    default: "false"
  python:
    description: The interpreter that has PyTorch
  "on":
    description: Where to measure, such as "ssh://gpu-box" or the names of runners in base's configuration. Default, here.
  base:
    description: A ref to compare with, for pushes and manual runs
  base-with:
    description: Packages for base alone, such as "torch==2.5.1". One on each line.
  head-with:
    description: Packages for head alone. One without a version means its newest release.
  shard:
    description: This job's part of the matrix, such as "1/3"
  gpu-shards:
    description: How many of the last shards take the rows that need a GPU
  result:
    description: Saved results, or a folder of them, to publish instead of measuring. One path on each line.
  comment:
    description: always, changes or never. Default, always, but never for a shard.
  leg:
    description: Gives this step its own comment. Default, the values of the job's matrix.
    default: ${{ toJSON(matrix) }}
  working-directory:
    description: Where the repository is checked out
    default: .
  install-engine:
    description: Whether kernel-gate may be downloaded or built if it is not on PATH
    default: "true"
  github-token:
    description: For the comment, the labels and fetching the base
    default: ${{ github.token }}
  dashboard-url:
    description: A dashboard to upload the result to
  dashboard-token:
    description: The dashboard's token
  kernalin-token:
    description: Another name for dashboard-token

outputs:
  outcome:
    description: pass, warn or fail; error if there is no verdict
    value: ${{ steps.gate.outputs.outcome || (steps.gate.outcome != 'success' && 'error') || '' }}
  decision:
    description: With `audit`, accepted or rejected; empty if some row could not be checked
    value: ${{ steps.gate.outputs.decision }}
  total:
    description: Rows in all
    value: ${{ steps.gate.outputs.total }}
  blocking:
    description: Rows that fail the gate
    value: ${{ steps.gate.outputs.blocking }}
  slower:
    description: Rows with this verdict
    value: ${{ steps.gate.outputs.slower }}
  faster:
    description: Rows with this verdict
    value: ${{ steps.gate.outputs.faster }}
  equivalent:
    description: Rows with this verdict
    value: ${{ steps.gate.outputs.equivalent }}
  inconclusive:
    description: Rows with this verdict
    value: ${{ steps.gate.outputs.inconclusive }}
  broken:
    description: Rows with this verdict
    value: ${{ steps.gate.outputs.broken }}
  new:
    description: Rows with this verdict
    value: ${{ steps.gate.outputs.new }}
  removed:
    description: Rows with this verdict
    value: ${{ steps.gate.outputs.removed }}
  incomparable:
    description: Rows with this verdict
    value: ${{ steps.gate.outputs.incomparable }}
  skipped:
    description: Rows with this verdict
    value: ${{ steps.gate.outputs.skipped }}
  json:
    description: Path of the result
    value: ${{ steps.gate.outputs.json }}
  markdown:
    description: Path of the Markdown report
    value: ${{ steps.gate.outputs.markdown }}
  html:
    description: Path of the report as a page
    value: ${{ steps.gate.outputs.html }}
  junit:
    description: Path of the JUnit XML report
    value: ${{ steps.gate.outputs.junit }}
  url:
    description: The run's page on the dashboard, if it was uploaded
    value: ${{ steps.gate.outputs.url }}

# Inputs reach the scripts only as variables: an expression inside `run` would become shell code.
runs:
  using: composite
  steps:
    - name: Find kernel-gate
      id: engine
      shell: bash
      env:
        ENGINE_MAY_INSTALL: ${{ inputs.install-engine }}
        ENGINE_REPOSITORY: ${{ github.action_repository }}
        ENGINE_REF: ${{ github.action_ref }}
      run: bash "$GITHUB_ACTION_PATH/engine.sh" find

    - name: Restore an earlier build
      id: restored
      if: steps.engine.outputs.cache-key != ''
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.engine.outputs.prefix }}
        key: ${{ steps.engine.outputs.cache-key }}

    - name: Build kernel-gate
      if: steps.engine.outputs.cache-key != '' && steps.restored.outputs.cache-hit != 'true'
      shell: bash
      env:
        ENGINE_PREFIX: ${{ steps.engine.outputs.prefix }}
      run: bash "$GITHUB_ACTION_PATH/engine.sh" build

    # Now, before any workload could alter it, and whether or not the gate passes.
    - name: Save the build
      if: steps.engine.outputs.cache-key != '' && steps.restored.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.engine.outputs.prefix }}
        key: ${{ steps.engine.outputs.cache-key }}

    - name: Gate
      id: gate
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        GATE_PROGRAM: ${{ steps.engine.outputs.program }}
        GATE_WORKLOAD: ${{ inputs.workload }}
        GATE_RUNTIMES: ${{ inputs.runtimes }}
        GATE_BATCH_SIZES: ${{ inputs.batch-sizes }}
        GATE_DTYPES: ${{ inputs.dtypes }}
        GATE_THREADS: ${{ inputs.threads }}
        GATE_DEVICE: ${{ inputs.device }}
        GATE_CONFIG: ${{ inputs.config }}
        GATE_BLOCK_ABOVE: ${{ inputs.block-above }}
        GATE_BUDGET: ${{ inputs.budget }}
        GATE_STRICT: ${{ inputs.strict }}
        GATE_AUDIT: ${{ inputs.audit }}
        GATE_PYTHON: ${{ inputs.python }}
        GATE_ON: ${{ inputs.on }}
        GATE_BASE: ${{ inputs.base }}
        GATE_COMMAND: ${{ inputs.command }}
        GATE_BASE_WITH: ${{ inputs.base-with }}
        GATE_HEAD_WITH: ${{ inputs.head-with }}
        GATE_SHARD: ${{ inputs.shard }}
        GATE_GPU_SHARDS: ${{ inputs.gpu-shards }}
        GATE_RESULT: ${{ inputs.result }}
        GATE_COMMENT: ${{ inputs.comment }}
        GATE_LEG: ${{ inputs.leg }}
        GATE_UPLOAD: ${{ inputs.dashboard-url }}
        GITHUB_TOKEN: ${{ inputs.github-token }}
        KERNEL_GATE_TOKEN: ${{ inputs.dashboard-token || inputs.kernalin-token }}
      # With exec, no shell is left whose environment would show a workload the tokens.
      run: exec bash "$GITHUB_ACTION_PATH/gate.sh"
