# Every night, compares the default branch with the last release, and the installed PyTorch with the newest.
# If either is slower, it finds the first slow commit or release, and opens or updates one issue about that.
name: kernel-gate nightly

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read
  issues: write

jobs:
  nightly:
    strategy:
      fail-fast: false
      matrix:
        include:
          - title: Slower than the last release
          - title: Slower with the newest torch
            package: torch
    runs-on: ubuntu-latest
    env:
      PACKAGE: ${{ matrix.package }}
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # for the tags, and for the commits in between
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - run: pip install -r requirements.txt
      - id: release
        if: ${{ !matrix.package }}
        run: |
          tag=$(git describe --tags --abbrev=0)
          echo "tag=$tag" >>"$GITHUB_OUTPUT"
      - uses: kernel-gate/kernel-gate/action@v0.1.0
        id: gate
        with:
          base: ${{ steps.release.outputs.tag }}
          head-with: ${{ matrix.package }}

      - name: Bisect
        if: ${{ !cancelled() && steps.gate.outputs.outcome == 'fail' && steps.gate.outputs.slower != '0' }}
        env:
          TAG: ${{ steps.release.outputs.tag }}
          RESULT: ${{ steps.gate.outputs.json }}
        run: |
          version_at() { jq -r --arg name "$PACKAGE" ".packages[] | select(.name == \$name) | .$1" "$RESULT"; }
          range=("$TAG" HEAD)
          [ -z "$PACKAGE" ] || range=(--package "$PACKAGE" "$(version_at base | cut -d+ -f1)" "$(version_at head)")
          row=$(jq -r '[.results[] | select(.verdict == "slower" and .outcome == "fail")][0].key // ""' "$RESULT")
          kernel-gate bisect --filter="$row" "${range[@]}" >"$RUNNER_TEMP/bisection.txt" || true

      - name: Open or update the issue
        if: ${{ !cancelled() && steps.gate.outputs.outcome == 'fail' }}
        env:
          TOKEN: ${{ github.token }}
          TITLE: ${{ matrix.title }}
          REPORT: ${{ steps.gate.outputs.markdown }}
        run: |
          issues() { curl --fail --silent --show-error --oauth2-bearer "$TOKEN" "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues$1" "${@:2}"; }
          cd "$RUNNER_TEMP"
          touch bisection.txt
          { sed 's/^/    /' bisection.txt; echo; cat "$REPORT"; } |
            jq --raw-input --slurp '{title: env.TITLE, body: .[:65000], labels: ["kernel-gate"]}' >issue.json
          issues '?state=open&labels=kernel-gate&per_page=100' >open.json
          number=$(jq '[.[] | select(.title == env.TITLE)][0].number // empty' open.json)
          if [ -z "$number" ]; then
            issues '' --data-binary @issue.json >/dev/null
          else
            issues "/$number" --request PATCH --data-binary @issue.json >/dev/null
          fi
