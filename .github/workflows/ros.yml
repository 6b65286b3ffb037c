# This workflow has never been run. .ci/run, which uses ROS 2 wheels, is the check that has.
name: ROS 2

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        distro: [humble, jazzy]
    container:
      image: ros:${{ matrix.distro }}-ros-base
      # The DDS profile asks for large shared-memory segments, and some tests make namespaces of their own.
      options: --shm-size=2g --privileged
    defaults:
      run:
        shell: bash
    env:
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu # torch without its CUDA libraries
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2 # MediaMTX comes from conda-forge.
        with:
          init-shell: none
      - name: Install the tests' tools, cameras and RTSP server
        run: |
          .ci/run system
          echo "$GITHUB_WORKSPACE/.venv-peers/bin" >> "$GITHUB_PATH"
      - name: Install what package.xml names
        run: |
          apt-get update
          rosdep update --rosdistro "$ROS_DISTRO"
          rosdep install --from-paths . --ignore-src -y
      - name: Build with colcon
        run: |
          . "/opt/ros/$ROS_DISTRO/setup.bash"
          scripts/setup test
          mkdir -p /tmp/ws/src
          ln -s "$GITHUB_WORKSPACE" /tmp/ws/src/uie_ros
          cd /tmp/ws
          "$GITHUB_WORKSPACE/.venv/bin/python" -m colcon build
      - name: Test, with the launch files
        run: |
          . /tmp/ws/install/setup.bash
          scripts/test
      - name: Run the demo
        run: |
          . /tmp/ws/install/setup.bash
          ros2 run uie_ros uie demo
