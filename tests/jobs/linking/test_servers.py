"""The rules, on real servers."""

import pytest

from connectors.models import Connector
from jobs.linking import files
from tests.servers.front import front

pytestmark = [pytest.mark.server, pytest.mark.parametrize("kind", ["nginx", "apache", "htaccess"])]
NEW = "https://new.example"
SYNTAX = "/a b\"c';}{$uri${HOME}%{HTTP_HOST}$1\\[L]%0Areturn 200;"
SYNTAX_SENT = "/a%20b%22c%27;%7D%7B$uri$%7BHOME%7D%25%7BHTTP_HOST%7D$1%5C%5BL%5D%0Areturn%20200;"


def rules(move, kind, **options):
    with move.map(**options) as made:
        return "".join(files.lines(made, kind.replace("htaccess", "apache")))


def test_the_old_domain_redirects_each_spelling_of_its_urls_and_nothing_else(move, kind):
    move.add(["/", "/?page_id=2"], "/")
    move.add(["/about/", "/?p=14", "/?post_type=book&p=15"], "/about-us/")
    move.add(["/café/", "/?tag=café au+lait"], "/%d0%b0/100%/")
    move.add("/%ce%b1/", "/?p=7")
    move.add("/(.*)|x.y+/", "/regex/")
    move.add(SYNTAX, SYNTAX)
    move.add("/" + "long" * 900, "/long/")
    move.run()
    expected = {
        "/about/": f"{NEW}/about-us/",
        "/about": f"{NEW}/about-us/",
        "/about/?utm_source=a%20b": f"{NEW}/about-us/?utm_source=a%20b",
        "/?p=14": f"{NEW}/about-us/",
        "/?utm_source=rss&p=14&x": f"{NEW}/about-us/",
        "/?post_type=book&p=15": f"{NEW}/about-us/",
        "/": f"{NEW}/",
        "/%CE%B1/?p=8": f"{NEW}/?p=7",
        "/(.*)%7Cx.y+/": f"{NEW}/regex/",
        SYNTAX_SENT: NEW + SYNTAX_SENT.replace("$", "%24"),
        "/" + "long" * 900: f"{NEW}/long/",
    }
    for path in ("/caf%C3%A9/", "/caf%c3%a9", "/café/", "/?tag=caf%c3%A9%20au+lait"):
        expected[path] = f"{NEW}/%d0%b0/100%25/"
    for path in ("/?p=140", "/?xp=14", "/?p=99", "/about/x", "/x/about/", "/About/", "/xay/"):
        expected[path] = 200
    expected["/about%20x"] = 200
    if kind == "htaccess":
        # Apache first looks for a file of that name, and refuses it.
        del expected["/" + "long" * 900]

    with front(kind, rules(move, kind)) as ask:
        assert {path: ask("old.example", path) for path in expected} == expected
        assert ask("WWW.Old.example:8080", "/about/") == f"{NEW}/about-us/"
        for host in ("new.example", "old-example", "very.old.example"):
            assert ask(host, "/about/") == 200


def test_a_new_site_that_takes_over_a_subfolder_stays_reachable(move, kind):
    root = move.old.root = "https://old.example/blog"
    move.new.add("about")
    move.add("/about/", "/about-2/")
    move.add(["/same", "/?p=101"], "/same/")
    move.add("/2020/post/", "/post/")
    move.add(["/index.html", "https://old.example/index.html"], "/")
    Connector.objects.filter(name="source").update(website={"sites": ["https://old.example"]})
    move.run()
    expected = dict.fromkeys(("/", "/about/", "/about-2/", "/same/", "/post/"), 200)
    expected |= {"/2020/post": f"{root}/post/", "/index.html": f"{root}/"}
    expected |= {"/?p=101": f"{root}/same/", "/?p=101&preview=true": 200}

    with front(kind, rules(move, kind, root=root, old_ids=True), "blog") as ask:
        assert {path: ask("old.example", f"/blog{path}") for path in expected} == expected
