name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    container: python:3.11-bookworm
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run

  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - id: formal
        uses: ./
        with:
          llvm: "21"
      - if: ${{ !cancelled() && steps.formal.outputs.sarif }}
        uses: actions/upload-artifact@v4
        with:
          name: reports
          path: |
            ${{ steps.formal.outputs.sarif }}
            ${{ steps.formal.outputs.junit }}
