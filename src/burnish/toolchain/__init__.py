"""Compilers, their flag spaces, the safety policy, and cached builds."""
