# A maintainer comments "/kernel-gate HASH" on a pull request, with the whole hash of the commit that they have read.
# Only that commit runs, whatever is pushed afterwards. The job that runs it has no secrets and cannot write.
name: kernel-gate on request

on:
  issue_comment:
    types: [created]

permissions: {}

jobs:
  measure:
    if: >-
      github.event.issue.pull_request && startsWith(github.event.comment.body, '/kernel-gate') &&
      contains(fromJSON('["OWNER", "MEMBER", "COLLABORATOR"]'), github.event.comment.author_association)
    runs-on: ubuntu-latest # or the runner that is too costly for every push
    permissions:
      contents: read
      pull-requests: read
    steps:
      - id: asked
        env:
          COMMENT: ${{ github.event.comment.body }}
        run: |
          if [[ ! $COMMENT =~ ^/kernel-gate[[:space:]]+([0-9a-f]{40})([[:space:]]|$) ]]; then
            echo "::error::Write /kernel-gate and then the whole hash of the commit that you have read."
            exit 1
          fi
          echo "commit=${BASH_REMATCH[1]}" >>"$GITHUB_OUTPUT"
      - uses: actions/checkout@v7
        with:
          ref: ${{ steps.asked.outputs.commit }}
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

  report:
    needs: measure
    if: ${{ !cancelled() && needs.measure.result != 'skipped' }}
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: kernel-gate-result
          path: ${{ runner.temp }}/result
      - uses: kernel-gate/kernel-gate/action@v0.1.0
        with:
          result: ${{ runner.temp }}/result
