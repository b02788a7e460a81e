# A tag such as v1.2.0 builds and tests the packages, and attaches them to a draft release.
# Nothing is sent to a package registry.
name: release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: write

jobs:
  release:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v6
        with:
          node-version: 20
      - run: .ci/run
      - name: Build the packages
        env:
          PLATFORMS: all
        run: |
          scripts/wheel
          scripts/npm
          scripts/release
      - run: scripts/test-packages
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes dist/*
