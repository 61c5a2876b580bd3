name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    name: ${{ matrix.script }} on ${{ matrix.python }}
    runs-on: ubuntu-24.04 # has PostgreSQL
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        script: [run]
        python: ["3.11", "3.14"]
        include:
          - { script: installs, python: "3.11" }
          - { script: sanitize, python: "3.11" }
          - { script: peers, python: "3.11" }
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: bash .ci/${{ matrix.script }}
