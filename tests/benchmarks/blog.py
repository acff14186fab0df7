"""A blog's export, generated from a seed."""

from datetime import datetime, timedelta
from random import Random

from tests.connectors.adapters.wxr.exports import (
    HEAD,
    SITE,
    TAIL,
    comment,
    element,
    medium,
    meta,
    named,
    post,
    term,
)

TAGS = 2000
WORDS = """the of and a to in is that for it as with was on by not this are at from but have they
which river morning garden kitchen journey window evening letter market village café naïve über
“quoted” it\u2019s photograph recipe mountain weekend library harbour autumn bicycle""".split()  # noqa: SIM905


class Blog:
    def __init__(self):
        self.chance = chance = Random(4)
        self.sentences = [
            " ".join(chance.choices(WORDS, k=chance.randint(8, 24))).capitalize() + "."
            for _ in range(5000)
        ]

    def text(self, sentences):
        return " ".join(self.chance.choices(self.sentences, k=sentences))

    def fields(self, number, content):
        """A post as the REST API takes it."""
        return {
            "title": self.text(1)[:60].strip(),
            "slug": f"post-{number}",
            "status": "publish",
            "date_gmt": str(datetime(2005, 1, 1) + timedelta(minutes=20 * number)),
            "content": content,
        }

    def paragraphs(self, count, ending=""):
        block = "<!-- wp:paragraph -->\n<p>{}{}</p>\n<!-- /wp:paragraph -->\n\n"
        return "".join(block.format(self.text(5), ending) for _ in range(count))

    def articles(self):
        """Long posts in blocks, each with a picture, links to earlier ones, terms and comments."""
        yield element("wp:author", author_id=1, author_login="admin")
        yield from (term(n, f"tag-{n}", taxonomy="post_tag") for n in range(1, TAGS + 1))
        chance = self.chance
        for number in range(2, 10**9, 2):
            pictures = [number + 1, *(_earlier(chance, number) + 1 for _ in range(2))]
            links = [f"{SITE}/post-{_earlier(chance, number)}/" for _ in range(3)]
            parts = [
                *map(_picture, pictures),
                *(self.paragraphs(1, f' <a href="{link}">More</a>') for link in links),
                self.paragraphs(1, f' <a href="https://elsewhere.example/{number}">Source</a>'),
                self.paragraphs(chance.randint(2, 30)),
            ]
            yield record(
                number,
                self.fields(number, "".join(parts)),
                *(named(f"tag-{chance.randint(1, TAGS)}", "post_tag") for _ in range(3)),
                meta("_thumbnail_id", number + 1),
                meta("_seo_description", self.text(2)),
                *(
                    comment(number + n, author="Reader", content=self.text(3))
                    for n in range(chance.randint(0, 2))
                ),
            )
            yield medium(number + 1, f"2020/05/picture-{number + 1}.jpg", _sizes(number + 1))

    def notes(self):
        """Posts of a sentence or two."""
        return (record(n, self.fields(n, self.text(2))) for n in range(1, 10**9))


def record(number, fields, *inside):
    return post(
        number,
        *inside,
        title=fields["title"],
        link=f"{SITE}/{fields['slug']}/",
        guid=f"{SITE}/?p={number}",
        creator="admin",
        content=fields["content"],
        date=fields["date_gmt"],
        post_name=fields["slug"],
        status=fields["status"],
    )


def write(path, records, size=float("inf")):
    """Write records as an export, until they end or the file has `size` bytes."""
    with open(path, "wb") as file:
        file.write(HEAD.format(site=SITE).encode())
        for each in records:
            file.write(each.encode())
            if file.tell() >= size:
                break
        file.write(TAIL.encode())


def _earlier(chance, number):
    return chance.randrange(2, number + 1, 2)


def _picture(number):
    return (
        f'<!-- wp:image {{"id":{number},"sizeSlug":"large"}} -->\n<figure class="wp-block-image">'
        f'<img src="{SITE}/wp-content/uploads/2020/05/picture-{number}-1024x768.jpg" alt="" '
        f'class="wp-image-{number}"/></figure>\n<!-- /wp:image -->\n\n'
    )


def _sizes(number):
    copies = "".join(
        f'i:{width};a:3:{{s:4:"file";s:{len(name)}:"{name}";'
        f's:5:"width";i:{width};s:6:"height";i:{height};}}'
        for width, height in [(150, 150), (300, 225), (768, 576), (1024, 768)]
        for name in [f"picture-{number}-{width}x{height}.jpg"]
    )
    return meta("_wp_attachment_metadata", f'a:1:{{s:5:"sizes";a:4:{{{copies}}}}}')
