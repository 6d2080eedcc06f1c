# With comment.yml, this gives pull requests from forks a comment too.
name: kernel-gate

on:
  pull_request:
  merge_group:

permissions:
  contents: read
  pull-requests: read # for the label that accepts a regression

jobs:
  kernel-gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - run: pip install torch numpy --index-url https://download.pytorch.org/whl/cpu
      - uses: kernel-gate/kernel-gate/action@v0.1.0
        id: gate
        with:
          comment: never
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() && steps.gate.outputs.json != '' }}
        with:
          name: kernel-gate-result
          path: ${{ steps.gate.outputs.json }}
          overwrite: true
