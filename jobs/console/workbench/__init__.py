"""The workbench on an execution: its views, what it leaves out, and edits by hand."""
