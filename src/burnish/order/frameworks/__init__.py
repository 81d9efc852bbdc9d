"""Suites of CTest, GoogleTest, Catch2 and doctest, run from the user's own build.

CTest runs a small suite in the time that Python takes to import pathlib, json, subprocess and
their like. So outside `chain/` paths are strings, and what a run of an unchanged build does not need
is imported where it is used. A test lists the modules that such a run must do without.
"""
