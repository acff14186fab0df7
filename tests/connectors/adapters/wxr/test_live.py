"""WordPress's own export, against the same site through its REST API."""

from random import Random
from urllib.parse import unquote

from connectors.adapters.wordpress.source import WordPressSource
from tests.connectors.adapters.wxr.exports import Scanned, opened
from tests.wxr_media import LARGE, jpeg

# An export does not hold these.
ONLY_LIVE = {"author_user_agent", "locations", "auto_add"}
ONLY_LIVE_USER = {"slug", "nickname", "url", "description", "roles"}
EXPORT = """
require ABSPATH . 'wp-admin/includes/export.php';
wp_set_current_user(1);
export_wp();
"""


def fill(site):
    def make(route, **fields):
        return site.api.post(f"wp/v2/{route}", json=fields).raise_for_status().json()["id"]

    picture = {"file": ("café.jpg", jpeg(Random(1), *LARGE[0]))}
    image = site.api.post("wp/v2/media", files=picture).json()["id"]
    ana = make("users", username="ana.b", name="Ana & B", email="a@example.invalid", password="x")
    top = make("categories", name="R&D", description="<b>Bold</b>")
    post = make(
        "posts",
        title="A & <em>B</em> ]]>",
        content="One\r\n\r\nTwo \x0b \\ ]]>",
        excerpt="Short",
        status="publish",
        author=ana,
        sticky=True,
        format="aside",
        featured_media=image,
        categories=[make("categories", name="Ελλάδα", parent=top)],
        tags=[make("tags", name="Tag")],
    )
    make(f"media/{image}", post=post, alt_text="Alt", caption="Caption", description="Long")
    make("comments", post=post, content="Reply", parent=make("comments", post=post, content="Hi"))
    make("posts", title="Locked", status="publish", password="secret")
    make("posts", title="Later", status="future", date_gmt="2099-01-01T00:00:00")
    make("blocks", title="Block", content="<p>Again</p>", status="publish")
    page = make("pages", title="Child", parent=2, menu_order=3, status="private")
    site.api.delete(f"wp/v2/posts/{make('posts', title='Trashed')}")
    menu = make("menus", name="Main")
    first = make("menu-items", menus=menu, type="post_type", object="page", object_id=page)
    make("menu-items", menus=menu, type="taxonomy", object="category", object_id=top, parent=first)
    make("menu-items", menus=menu, title="Out", url="https://a.invalid/?a&b", classes=["x", "y"])
    return image, picture["file"][1]


def by_name(item):
    """An export knows a term or a user by its slug or login."""
    if item.type not in ("user", "category", "post_tag", "nav_menu"):
        return item.id
    name = item.attributes.get("login") or item.attributes["slug"]
    return f"{item.type}:~{unquote(name).casefold()}"


def comparable(item):
    hidden = ONLY_LIVE_USER if item.type == "user" else ONLY_LIVE
    attributes = {name: value for name, value in item.attributes.items() if name not in hidden}
    return attributes, item.references, item.name, item.creator


def test_an_export_gives_the_items_of_its_site(new_wordpress, path):
    site = new_wordpress()
    image, picture = fill(site)
    path.write_bytes(site.php(EXPORT).encode())
    with WordPressSource(WordPressSource.Settings.read(site.settings)) as source:
        live = {item.id: item for item in source.scan()}
    exported = Scanned(path, uploads=site.uploads)

    ids = {id: by_name(item) for id, item in live.items()}
    assert exported.keys() == set(ids.values())
    for item in live.values():
        id = ids[item.id]
        item.references = sorted((type, ids[to]) for type, to in item.references)
        assert comparable(exported[id]) == comparable(item)
        if item.type != "nav_menu":
            assert exported[id].path == item.path
            assert (exported[id].addresses or {}).items() >= (item.addresses or {}).items()
    assert "only a part" not in exported.remarks
    with opened(path, media_url=site.url) as source:
        [medium] = source.read([exported[f"attachment:{image}"]])
        assert b"".join(medium.attachments[0].chunks()) == picture
