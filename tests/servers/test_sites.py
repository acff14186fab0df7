"""The test servers themselves: a test that relies on them must not pass for the wrong reason."""

import httpx
import pytest

from tests.servers.proxy import DROP, Reply


def test_wordpress_sites_share_nothing(new_wordpress):
    one, other = new_wordpress(), new_wordpress()
    one.plugin("add_filter('pre_option_blogname', fn() => 'Changed');")
    post = {"title": "Café", "content": "a\tb\n\\\\", "status": "publish"}
    batch = one.api.post("batch/v1", json={"requests": [{"path": "/wp/v2/posts", "body": post}]})

    link = batch.json()["responses"][0]["body"]["link"]
    assert link == f"{one.url}/cafe/"
    assert "<title>Café &#8211; Changed</title>" in httpx.get(link).text
    query = "SELECT post_title, post_content FROM wp_posts WHERE post_name = 'cafe'"
    assert (one.sql(query), other.sql(query)) == ([("Café", "a\tb\n\\\\")], [])
    assert other.php("echo get_option('blogname'), wp_remote_get(WP_HOME)->get_error_code();") == (
        "Test siteoffline"
    )


def test_wordpress_has_classic_menus_and_scales_images(new_wordpress, tmp_path):
    site = new_wordpress()
    menu = site.api.post("wp/v2/menus", json={"name": "Main"}).json()
    entry = {"menus": menu["id"], "title": "Home", "url": site.url}
    assert site.api.post("wp/v2/menu-items", json=entry).status_code == 201

    site.php(f"imagejpeg(imagecreatetruecolor(2600, 20), '{tmp_path}/wide.jpg');")
    files = {"file": ("wide.jpg", (tmp_path / "wide.jpg").read_bytes())}
    url = site.api.post("wp/v2/media", files=files).json()["source_url"]
    assert httpx.get(url).content == next(site.uploads.rglob("wide-scaled.jpg")).read_bytes()


def test_a_proxy_passes_on_answers_or_drops_the_reply(new_wordpress):
    site = new_wordpress(proxied=True)
    replies = iter([None, Reply(429, headers={"Retry-After": "1"}), DROP])
    site.proxy.hook = lambda request: next(replies)

    def add(name):
        auth = site.username, site.password
        return httpx.post(f"{site.url}/wp-json/wp/v2/tags", json={"name": name}, auth=auth)

    assert add("passed").json()["link"] == f"{site.proxy.url}/tag/passed/"
    assert add("refused").headers["retry-after"] == "1"
    with pytest.raises(httpx.RemoteProtocolError):
        add("dropped")
    assert [tag["name"] for tag in site.api.get("wp/v2/tags").json()] == ["dropped", "passed"]


def test_a_wagtail_site_shows_its_pages_and_leaves_nothing_to_the_next(wagtail_host):
    with wagtail_host.site(proxied=True) as site:
        site.python("""
            import io, PIL.Image
            from django.core.files.images import ImageFile
            PIL.Image.new("RGB", (9, 9)).save(file := io.BytesIO(), "PNG")
            Image.objects.create(title="Dot", file=ImageFile(file, "dot.png"))
        """)
        section = {"heading": "Deep", "cards": [{"text": "<p>Down</p>", "page": 3, "image": 1}]}
        meta = {"type": "home.Article", "parent_id": 3, "action": "publish"}
        page = {"meta": meta, "title": "News", "stream": [{"type": "section", "value": section}]}
        reply = site.api.post("pages/", json=page | {"categories": []})
        assert reply.status_code == 201, reply.text
        assert reply.json()["meta"]["html_url"] == f"{site.proxy.url}/news/"
        assert ">Down</p>" in httpx.get(f"{site.url}/news/").text
        assert httpx.get(f"{site.url}/media/original_images/dot.png").status_code == 200
        assert site.api.post("snippets/home.Advert/", json={"text": "Buy"}).status_code == 201

    with wagtail_host.site() as site:
        assert site.python("print(Article.objects.count(), Advert.objects.count())") == "0 0\n"
        assert not list(site.media.iterdir())
