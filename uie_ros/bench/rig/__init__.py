"""A test rig that drives a node from outside, over DDS, for the demo, the benchmark and the tests."""
