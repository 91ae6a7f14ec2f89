"""Parses a command, calls one service and shows the result."""
