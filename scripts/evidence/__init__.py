"""Checks Cruller against Intel's own drivers. See docs/proof.md."""
