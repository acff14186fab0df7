"""Wagtail as a source and a target, over API v3. docs/adapters/wagtail.md is the manual."""

from connectors.adapters.wagtail.target import WagtailAdapter

__all__ = ["WagtailAdapter"]
