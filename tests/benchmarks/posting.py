"""Posts written to a real WordPress, by Motion and by a plain loop."""

import json
import sys

from tests.benchmarks import blog
from tests.benchmarks.measuring import measure, report
from tests.benchmarks.workloads import MOTION, install_servers
from tests.servers.wordpress import WordPressHost

POSTS = 2000
PROJECT = """
connectors:
  export: {adapter: wxr, path: export.xml}
  blog:
    adapter: wordpress
    url: ${BLOG_URL}
    username: ${BLOG_USERNAME}
    password: ${BLOG_PASSWORD}
jobs:
  move: {source: export, target: blog}
"""
WRITTEN = """
SELECT post_name, post_title, post_status, post_date_gmt, post_author, MD5(post_content)
FROM wp_posts WHERE post_type = 'post' AND post_name LIKE 'post-%' ORDER BY post_name
"""


def compare(folder, arguments):
    install_servers()
    writer, count = blog.Blog(), round(POSTS * arguments.scale)
    posts = [writer.fields(n, writer.paragraphs(5)) for n in range(1, count + 1)]
    blog.write(folder / "export.xml", (blog.record(*each) for each in enumerate(posts, 1)))
    (folder / "posts.json").write_text(json.dumps(posts))
    (folder / "project.yaml").write_text(PROJECT)
    commands = {
        "motion": [MOTION, "run", "move"],
        "loop": [sys.executable, "-m", "tests.benchmarks.plain_loop", folder / "posts.json"],
    }
    results = {name: [] for name in commands}
    with WordPressHost() as host:
        for number in range(arguments.rounds):
            written = {}
            for name in reversed(commands) if number % 2 else commands:
                with host.site() as site:
                    environment = {f"BLOG_{key.upper()}": v for key, v in site.settings.items()}
                    environment |= {"DATABASE_URL": "", "MOTION_HOME": f"{folder}/{name}{number}"}
                    measure([MOTION, "apply", folder / "project.yaml"], environment)
                    # PHP compiles WordPress at the first request.
                    site.api.get("wp/v2/posts").raise_for_status()
                    results[name].append(measure(commands[name], environment))
                    written[name] = site.sql(WRITTEN)
            if len(written["motion"]) != count or written["motion"] != written["loop"]:
                sys.exit("The two sites do not hold the same posts.")
    report(f"{count:,} posts to WordPress", results, 0.5)
