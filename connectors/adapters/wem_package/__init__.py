from connectors.adapters.wem_package.adapter import WemPackageAdapter

__all__ = ["WemPackageAdapter"]
