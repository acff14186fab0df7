from tests.jobs.websites import sites

__all__ = ["sites"]
