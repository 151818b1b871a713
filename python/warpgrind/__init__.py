"""Warpgrind."""
