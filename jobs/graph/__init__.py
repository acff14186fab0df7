"""The computation: which items a job takes, why, and in what order.

Items are numbers and edges are arrays, so a million items fit in memory, and nothing recurses.
"""
