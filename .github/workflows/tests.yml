name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  # Tests that need the public data sets, Chromium or MinIO skip where those are missing.
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
        python: ["3.11"]
        include:
          - os: ubuntu-latest
            python: "3.14"
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    env:
      OMP_NUM_THREADS: "1"
      PYTHONUTF8: "1"
      PIXELPROOF_DEVICE: cpu # a hosted Mac reports a GPU that it cannot use
      HF_HOME: ${{ github.workspace }}/build/weights
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - uses: actions/cache@v4
        with:
          path: build/weights
          key: weights-${{ runner.os }}-${{ hashFiles('src/pixelproof/features/registry.py') }}
      - name: Install PyTorch without CUDA
        if: runner.os == 'Linux'
        run: python -m pip install "torch<2.15" torchvision --index-url https://download.pytorch.org/whl/cpu
      - run: python -m pip install --editable ".[cluster,dev]"
      - run: pixelproof demo
      - run: python -m pytest --numprocesses=2 --dist=loadfile
      - name: Lint, and build the manual
        if: runner.os == 'Linux' && matrix.python == '3.11'
        run: make lint site BIN="$pythonLocation/bin" --assume-old=.venv/installed
