"""The site: settings, entry point, project files, serving and the demo."""
