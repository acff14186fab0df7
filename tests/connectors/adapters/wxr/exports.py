"""Small exports, spelt as WordPress spells them, and an adapter to read them."""

from connectors.adapters.wxr import WxrAdapter

SITE = "https://old.example"
HEAD = """<?xml version="1.0" encoding="UTF-8" ?>
<rss version="2.0"
  xmlns:excerpt="http://wordpress.org/export/1.2/excerpt/"
  xmlns:content="http://purl.org/rss/1.0/modules/content/"
  xmlns:dc="http://purl.org/dc/elements/1.1/"
  xmlns:wp="http://wordpress.org/export/1.2/">
<channel>
<wp:wxr_version>1.2</wp:wxr_version>
<wp:base_site_url>https://network.example</wp:base_site_url>
<wp:base_blog_url>{site}</wp:base_blog_url>
"""
TAIL = "</channel>\n</rss>\n"
_TAGS = {"title": "title", "link": "link", "guid": "guid", "creator": "dc:creator"}
_TAGS |= {"content": "content:encoded", "excerpt": "excerpt:encoded"}


def element(tag, *inside, **fields):
    own = (
        "<{0}><![CDATA[{1}]]></{0}>".format(
            _TAGS.get(name, f"wp:{name}"), str(value).replace("]]>", "]]]]><![CDATA[>")
        )
        for name, value in fields.items()
    )
    return "\n".join([f"<{tag}>", *own, *inside, f"</{tag}>\n"])


def post(id, *inside, type="post", date="2020-05-06 07:08:09", **fields):
    usual = {"title": f"Post {id}", "status": "publish", "post_date": date, "post_date_gmt": date}
    return element("item", *inside, post_id=id, post_type=type, **usual | fields)


def medium(id, name, *inside, folder=f"{SITE}/wp-content/uploads"):
    return post(id, *inside, type="attachment", status="inherit", attachment_url=f"{folder}/{name}")


def meta(key, value, of="post"):
    return element(f"wp:{of}meta", meta_key=key, meta_value=value)


def comment(id, *inside, **fields):
    fields = {f"comment_{name}": value for name, value in ({"approved": 1} | fields).items()}
    return element("wp:comment", *inside, comment_id=id, **fields)


def term(id, slug, *inside, taxonomy="category", **fields):
    usual = {"term_taxonomy": taxonomy, "term_slug": slug, "term_name": slug.title()}
    return element("wp:term", *inside, term_id=id, **usual | fields)


def named(slug, taxonomy="category"):
    return f'<category domain="{taxonomy}" nicename="{slug}">{slug.title()}</category>'


def xml(*records, site=SITE):
    return HEAD.format(site=site) + "".join(records) + TAIL


def opened(path, **settings):
    settings = {name: str(value) for name, value in {"path": path, **settings}.items()}
    return WxrAdapter(WxrAdapter.Settings.read(settings))


class Scanned(dict):
    """The items of an export by id, with the adapter's `remarks` as one text."""

    def __init__(self, path, **settings):
        with opened(path, **settings) as source:
            items = list(source.scan())
            self.remarks = "\n".join(source.remarks())
            self.store, self.description = source.store(), source.describe()
        super().__init__((item.id, item) for item in items)
        assert len(self) == len(items)

    def refers(self, id, type):
        return [to for kind, to in self[id].references if kind == type]
