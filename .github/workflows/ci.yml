name: CI

on:
  push:
    branches: [main]
    tags: ["*"]
  pull_request:

permissions:
  contents: read

jobs:
  # The two commands of the README, as a user without root runs them.
  quick:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo run --release -- demo
      - run: scripts/test

  all:
    runs-on: ubuntu-24.04
    # Debian 12, whose packages the scripts name.
    container: rust:1.95-bookworm
    timeout-minutes: 60
    steps:
      - run: apt-get update -q && apt-get install -qy python3-venv
      - run: rustup component add clippy rustfmt
      - uses: actions/checkout@v4
      # Another user owns the checkout, and pip also clones from it.
      - run: git config --global --add safe.directory '*'
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: /usr/local/bin/micromamba
      - run: .ci/run
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: |
            dist/*.whl
            dist/*.tar.gz
