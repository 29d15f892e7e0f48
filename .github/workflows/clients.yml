name: Newest clients

on:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  clients:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: Swatinem/rust-cache@v2
      # One of these tests is `harness doctor --upstream`, so a version that nobody has reviewed fails too.
      # Each day has seeds of its own.
      - run: HARNESS_SEEDS=$((GITHUB_RUN_NUMBER * 150))..$((GITHUB_RUN_NUMBER * 150 + 150)) tests/clients.sh --latest
