# Checks, reports and builds with no database credentials. A tag such as v1.0.0 is released.
name: Gateway

on:
  pull_request:
  push:
    branches: [main, master]
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          # The report compares with the commit where the branch began.
          fetch-depth: 0
          persist-credentials: false
      - run: rustup update --no-self-update stable
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cargo/git
            ~/.cargo/registry
            target
          key: gateway-${{ hashFiles('Cargo.lock') }}
      - run: bash .github/install-tallygate.sh
      - run: tallygate check --format github
      - run: tallygate prepare --check
      - name: Write the report for reviewers
        env:
          BASE: ${{ github.base_ref }}
        run: tallygate review ${BASE:+--base "origin/$BASE"} >>"$GITHUB_STEP_SUMMARY"
      - run: cargo fetch --locked
      - run: cargo build --frozen --bin gateway

  build:
    if: github.ref_type == 'tag'
    needs: check
    strategy:
      matrix:
        # A binary needs a C library as new as its builder's, so those for Linux are built on Debian 12.
        include:
          - { platform: linux-x86_64, runner: ubuntu-latest, image: "rust:1-bookworm" }
          - { platform: linux-aarch64, runner: ubuntu-24.04-arm, image: "rust:1-bookworm" }
          - { platform: macos-aarch64, runner: macos-latest }
          - { platform: macos-x86_64, runner: macos-15-intel }
          - { platform: windows-x86_64, runner: windows-latest }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.image }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - if: matrix.image
        run: apt-get update && apt-get install --yes jq
      - if: ${{ !matrix.image }}
        run: rustup update --no-self-update stable
      - run: bash .github/install-tallygate.sh
      - name: Build the binary and the bundle
        env:
          PLATFORM: ${{ matrix.platform }}
        run: |
          tallygate bundle
          binary=gateway
          if [[ $RUNNER_OS == Windows ]]; then binary=gateway.exe; fi
          # An archive keeps the binary executable.
          tar -czf "gateway-$PLATFORM.tar.gz" -C target/release "$binary"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: |
            *.mcpb
            gateway-*.tar.gz
          if-no-files-found: error

  # The one job that may write runs none of the project's code.
  release:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum -- *.mcpb *.tar.gz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes ./*
