name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions: {}

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    name: Python ${{ matrix.python }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.12", "3.13", "3.14"]
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Allow the namespaces that the tests and the box use
        run: |
          sudo apt-get update -q
          sudo apt-get install -qy bubblewrap
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Install Python and micromamba, with the image's conda
        env:
          VERSION: ${{ matrix.python }}
        run: |
          conda create -qy -p "$RUNNER_TEMP/conda" --override-channels -c conda-forge "python=$VERSION" micromamba=2.9.0
          echo "$RUNNER_TEMP/conda/bin" >> "$GITHUB_PATH"
      - run: .ci/run
