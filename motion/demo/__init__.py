"""What `motion demo` migrates: a generated content system, and the project file that reads it."""
