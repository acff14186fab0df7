"""Libraries that only some adapters need. An adapter's module loads without them."""

from importlib.util import find_spec

from connectors.errors import Stop


def require(module: str, extra: str) -> None:
    """Call it before the import."""
    if find_spec(module) is None:
        raise Stop(f"This adapter needs {module}. Install motion-migrate[{extra}].")
