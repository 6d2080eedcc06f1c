# The action, built from this commit, gates this project's own examples.
name: Gate the examples

on:
  pull_request:
  merge_group:
  push:
    branches: [main]

permissions:
  contents: read
  pull-requests: write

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
      - uses: ./action
        with:
          comment: changes
