"""Tests of the built binary, through real clients."""
