"""Carrying out an execution. `runner` takes its tasks in turn, and names each phase's function."""
