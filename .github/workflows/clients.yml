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
      - run: tests/clients.sh --latest
