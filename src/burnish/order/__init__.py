"""Runs a test suite in one process, in the order that is kindest to the processor."""
