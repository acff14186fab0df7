"""WordPress exports as a source. docs/adapters/wxr.md is the manual."""

from connectors.adapters.wxr.adapter import WxrAdapter

__all__ = ["WxrAdapter"]
