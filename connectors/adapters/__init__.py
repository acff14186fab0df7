"""The adapters that ship with Motion. Each registers through the `motion.adapters` entry point."""
