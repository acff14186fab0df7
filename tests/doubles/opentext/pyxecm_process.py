"""Runs in pyxecm's environment, and makes the calls that pyxecm_client.py sends as literals."""

import sys
from ast import literal_eval
from collections.abc import Iterator

import pyxecm

# It would sleep for half a minute after signing in again.
pyxecm.otcs.REQUEST_RETRY_DELAY = 0

clients = {}
for line in sys.stdin:
    key, name, arguments, options = literal_eval(line)
    result = None
    with pyxecm.capture_errors() as errors:
        if key in clients:
            result = getattr(clients[key], name)(*arguments, **options)
            result = list(result) if isinstance(result, Iterator) else result
        else:
            clients[key] = getattr(pyxecm, name)(*arguments, **options)
    statuses, causes = [e.status_code for e in errors], [e.category.name for e in errors]
    print(ascii((result, statuses, causes)), flush=True)
