from django.http import HttpRequest


def client_address(request: HttpRequest) -> str:
    """Behind one proxy: the last entry is the proxy's own word, and a client can forge the rest."""
    forwarded = request.headers.get("X-Forwarded-For", "").rpartition(",")[2].strip()
    return forwarded or request.META["REMOTE_ADDR"]
