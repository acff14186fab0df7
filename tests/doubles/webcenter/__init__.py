"""Stand-ins for Oracle WebCenter Content and WebCenter Sites."""

from tests.doubles.webcenter.content import Content
from tests.doubles.webcenter.sites import Sites

__all__ = ["Content", "Sites"]
