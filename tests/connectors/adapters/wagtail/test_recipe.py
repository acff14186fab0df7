import httpx
import lxml.html

from motion.recipes.recipe import recipe_named
from tests.connectors.adapters.wagtail.sites import (
    done,
    numbers,
    page,
    restricted_collection,
    titles,
)
from tests.wxr_media import stand_in


def create(site, route, **fields):
    return done(site.api.post(f"wp/v2/{route}", json=fields))


def publish(site, title, route="posts", **fields):
    return create(site, route, **{"title": title, "status": "publish"} | fields)


def upload(site, name, content=None, **fields):
    files = {"file": (name, content or stand_in(name))}
    return done(site.api.post("wp/v2/media", files=files, data=fields))


def visit(site, path):
    reply = httpx.get(site.url + path, trust_env=False, verify=False)
    assert reply.status_code == 200, path
    return reply


def test_wordpress_moves_to_wagtail(motion, new_wordpress, new_wagtail):
    old, new = new_wordpress(), new_wagtail()
    page(new, "Theirs")
    cat, terms = upload(old, "cat.png", alt_text="A cat"), upload(old, "terms.pdf")
    misnamed = upload(old, "dog.gif")
    (old.uploads / misnamed["source_url"].partition("/uploads/")[2]).write_bytes(b"No image")
    team = publish(old, "Team", "pages", parent=publish(old, "About", "pages")["id"])
    reused = publish(old, "Footer", "blocks", content="<p>Written once</p>")
    news = create(old, "categories", name="R&D")
    post = publish(
        old,
        "Hello <em>Ελλάδα</em> &amp; all",
        slug="γειά",
        date="2012-03-04T05:06:07",
        featured_media=cat["id"],
        categories=[news["id"]],
        content=f"""<h1>Top</h1>
Meet <a href="{team["link"]}">the team</a>
and read <a href="{terms["source_url"]}">the terms</a>.

[caption align="alignleft"]<img src="{cat["source_url"]}" alt="Tom"> Our cat[/caption]
[gallery ids="{cat["id"]}"]
<table><tr><td><a href="{old.url}/?page_id={team["id"]}">In a cell</a></td></tr></table>""",
    )
    create(old, "comments", post=post["id"], content="Nice")
    back = f'<!-- wp:block {{"ref":{reused["id"]}}} /--><p><a href="{post["link"]}">Back</a></p>'
    create(old, f"pages/{team['id']}", content=back)
    publish(old, "About too", slug="about"), publish(old, "", content="No title")
    publish(old, "Secret", status="private"), publish(old, "Locked", password="x")
    motion.env |= {"WORDPRESS_PASSWORD": old.password, "WAGTAIL_TOKEN": new.token}
    motion("init", "wordpress-to-wagtail")
    [file] = motion.cwd.glob("wordpress-to-wagtail.*")
    edited = file.read_text().replace("https://old.example", old.url)
    file.write_text(edited.replace("https://new.example", new.url))
    assert "warning" not in motion("apply", file).stderr

    result = motion.json("run", "move-to-wagtail", status=1)

    assert result["counts"].keys() == {"imported", "partially_imported", "not_matched"}
    # The taken slug, the empty title, the file that is no image, and the two that are not public.
    assert result["counts"]["partially_imported"] == 5
    drafts = ["Locked", "Privacy Policy", "Reusable block - Footer", "Secret"]
    assert titles(new, live=False) == drafts
    assert {"About", "About too", "Untitled", "Theirs"} < numbers(new).keys()
    assert (titles(new, "Image"), titles(new, "Document")) == (["cat"], ["dog", "terms"])
    html = visit(new, "/γειά/").text
    shown = lxml.html.fromstring(html)
    assert shown.xpath("//h1/text() | //h2/text()") == ["Hello Ελλάδα & all", "Top"]
    assert "March 4, 2012 R&D" in shown.text_content()
    assert shown.xpath("//img/@alt") == ["A cat", "Tom", "A cat"]
    assert shown.xpath("//p/i/text()") == ["Our cat"]
    links = {a.text: a.get("href").removeprefix(new.url) for a in shown.iter("a")}
    assert links["the team"] == links["In a cell"]
    assert visit(new, links["the terms"]).content == stand_in("terms.pdf")
    assert old.url not in html
    assert "[" not in shown.find(".//main").text_content()
    team_page = lxml.html.fromstring(visit(new, links["the team"]).text)
    assert "Written once" in team_page.text_content()
    assert visit(new, team_page.xpath("//a[.='Back']/@href")[0]).text == html

    create(old, f"pages/{team['id']}", slug="people")
    done(old.api.delete("wp/v2/posts/1"))
    assert motion.json("run", "move-to-wagtail")["actions"] == {"update": 2, "delete": 1}
    assert visit(new, "/γειά/").text.count("/people/") == 2


def test_a_file_is_listed_only_while_a_public_post_has_it(motion, new_wordpress, new_wagtail):
    old, new = new_wordpress(), new_wagtail()
    posts, files = {}, {}
    for status in ("draft", "private", "future"):
        posts[status] = publish(old, status, status=status, date="2099-01-01T00:00:00")["id"]
        files[status] = upload(old, f"{status}.pdf", post=posts[status])["id"]
    shared = upload(old, "shared.pdf", post=posts["draft"])
    public = publish(old, "Public", content=f'<a href="{shared["source_url"]}">Read</a>')
    recipe = recipe_named("wordpress-to-wagtail").text.replace("https://old.example", old.url)
    recipe = recipe.replace("https://new.example", new.url)
    motion.env |= {"WORDPRESS_PASSWORD": old.password, "WAGTAIL_TOKEN": new.token}

    def listed():
        return sorted(each["title"] for each in visit(new, "/api/v3/documents/").json()["items"])

    motion.apply(recipe)
    assert motion.json("run", "move-to-wagtail", status=1)["counts"]["failed"] == 3
    assert listed() == ["shared"]

    option = f"target_options: {{private_collection: {restricted_collection(new)}}}"
    motion.apply(recipe.replace("# target_options: {private_collection: 2}", option))
    assert "failed" not in motion.json("run", "move-to-wagtail")["counts"]
    assert (listed(), len(titles(new, "Document"))) == (["shared"], 4)

    create(old, f"posts/{posts['private']}", status="publish", date="2020-01-01T00:00:00")
    create(old, f"posts/{public['id']}", status="draft")
    done(old.api.delete(f"wp/v2/media/{files['future']}", params={"force": True}))
    counts = motion.json("run", "move-to-wagtail", status=1)["counts"]
    assert (listed(), counts["orphaned"], "failed" in counts) == (["private"], 1, False)
    motion("undo", "3", status=None)
    assert listed() == ["shared"]
