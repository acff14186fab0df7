"""What people write for themselves: one request for each post. Takes a JSON file of them."""

import json
import os
import sys
from pathlib import Path

import httpx

account = os.environ["BLOG_USERNAME"], os.environ["BLOG_PASSWORD"]
with httpx.Client(base_url=os.environ["BLOG_URL"], auth=account, trust_env=False) as site:
    for post in json.loads(Path(sys.argv[1]).read_bytes()):
        site.post("wp-json/wp/v2/posts", json=post, timeout=120).raise_for_status()
