"""Oracle's chapter "Setting Up Content Synchronization", and the recipe that stands for it."""

from datetime import UTC, datetime

from django.core.management import call_command

from jobs.models import Job, Orphan, RuleSet
from jobs.sync.batches import batches
from motion.projects.applying import apply
from tests.jobs.conftest import by_id
from tests.motion.recipes.conftest import run, start

__all__ = ["start"]

PROJECT = """
connectors:
  content:
    adapter: webcenter-content
    url: ${CONTENT}/cs
    username: weblogic
    password: welcome-content
    timezone: America/Chicago
    sync_field: xSync
    public_groups: [Public]
    renditions: [web, Preview]
  sites:
    adapter: webcenter-sites
    url: ${SITES}/sites
    username: motion
    password: welcome-sites
    sites: [www, partners]
    types: [Document_C, Media_C]
    referring_types: [Page]
rule_sets:
  rules:
    routes:
      - name: documents
        when: dDocType = 'Document' OR dExtension = 'png'
        type: Document_C/Document
        attributes:
          title: dDocTitle
          released: dInDate
          keywords: SingleToRepeatingValues(xKeywords, ';')
          template: {value: DocumentLayout}
          parent:Category: {value: "CATEGORY"}
          file: Rendition('content')
          pdf: Rendition('web')
      - name: images
        type: Media_C/Image
        attributes:
          alt: dDocTitle
          images: Values(Rendition('content'), Rendition('Preview'))
      - {name: videos, enabled: false, when: dDocType = 'Video', type: Media_C/Image}
jobs:
  pull:
    {type: sync, source: content, target: sites, rules: rules, conflict: overwrite, batch_size: 4}
"""


def test_the_chapter_from_rules_to_token_rollback_and_an_orphan(
    db, content, sites, tmp_path, monkeypatch, capsys
):
    # Items are enabled for synchronisation, and have renditions.
    for name in ("REPORT", "EXPIRING", "DISABLED", "DELETED"):
        content.check_in(name, name.encode(), xKeywords="tax;law;")
    content.check_in("LOGO", b"big", "logo.png", {"Preview": b"small"}, dDocType="Image")
    content.check_in("CLIP", file="clip.mp4", dDocType="Video")
    content.check_in("DRAFT", xSync="FALSE")

    # Connect, read the asset types, then create and prioritise rules.
    category = sites.add("Document_P", "Category", "Reports")
    monkeypatch.setenv("CONTENT", content.url)
    monkeypatch.setenv("SITES", sites.url)
    (tmp_path / "project.yml").write_text(PROJECT.replace("CATEGORY", category))
    apply(tmp_path / "project.yml")
    call_command("types", "read", "sites")
    call_command("rules", "when", "rules", "images", "--and", "dDocType", "starts_with", "Ima")
    call_command("rules", "up", "rules", "images")
    assert RuleSet.objects.get().routes[0]["name"] == "images"

    # Run, monitor and verify.
    first = run("pull")
    assert (first.counts, by_id(first)["CLIP"]) == (
        {"imported": 5, "not_matched": 1},
        "not_matched",
    )
    assert sum(batch.updated for batch in batches()) == 5
    report = sites["REPORT"]
    assert report["publist"] == ["partners", "www"]
    assert report["parent"] == [{"parentDefName": "Category", "asset": [category]}]
    assert report["values"] | {"id": 0, "fw_uid": 0} == {
        "id": 0,
        "fw_uid": 0,
        "title": "Title of REPORT",
        "template": "DocumentLayout",
        "released": "2009-08-18T21:14:00.000Z",
        "keywords": ["tax", "law"],
        "file": ("report.docx", b"REPORT"),
        "pdf": ("report.pdf", b"%PDF REPORT"),
    }
    images = [("logo.png", b"big"), ("logo-Preview.png", b"small")]
    assert (sites["LOGO"]["values"]["images"], sites["LOGO"]["publist"]) == (images, ["www"])
    assert run("pull").actions == {}

    # An update overwrites mapped attributes, and preserves the others.
    sites.edit(report["id"], title="A contributor's", pages=12)
    content.check_in("REPORT", b"second")
    assert run("pull").actions == {"update": 1}
    kept = [report["values"][name] for name in ("title", "pages", "file")]
    assert kept == ["Title of REPORT", 12, ("report.docx", b"second")]

    # Assets of deleted, expired and disabled items go from all sites, unless they have dependents.
    home = sites.add("Page", "Home", "Home", features=[orphan := sites["DISABLED"]["id"]])
    del content.released["DELETED"]
    content.update("EXPIRING", dStatus="EXPIRED", dOutDate=datetime.now(UTC))
    content.update("DISABLED", xSync="FALSE")
    assert run("pull").counts == {"deleted": 2, "orphaned": 1}
    listed = Orphan.objects.values_list("source_id", "target_id", "referrers")
    assert list(listed) == [("DISABLED", orphan, [home])]

    # Rolling the token back brings again what was deleted in Sites, and nothing twice.
    sites["LOGO"]["status"] = "VO"
    assert "create" not in run("pull").actions
    call_command("sync", "roll-back", "pull", "start")
    assert by_id(run("pull"), "action")["LOGO"] == "create"
    assert sites.names() == ["DISABLED", "Home", "LOGO", "REPORT", "Reports"]

    # The orphan goes once it is free.
    sites.edit(home, features=[])
    assert by_id(run("pull"))["DISABLED"] == "deleted"
    assert not Orphan.objects.exists()


def test_the_recipe_syncs_public_items_and_withdraws_one_that_is_closed(
    start, content, sites, monkeypatch
):
    content.check_in("A")
    content.check_in("PLAIN", renditions={})
    content.check_in("SECRET", dSecurityGroup="Secure")
    monkeypatch.setenv("WCC_PASSWORD", content.settings["password"])
    monkeypatch.setenv("SITES_PASSWORD", sites.settings["password"])
    hosts = {"https://content.example": content.url, "https://sites.example": sites.url}
    start("webcenter-content-to-sites", hosts)
    run("sync-sites", until="check")
    assert not sites.assets
    assert run("sync-sites").counts == {"imported": 2}
    assert ["pdf" in sites[name]["values"] for name in ("A", "PLAIN")] == [True, False]
    call_command("verify", job=Job.objects.get().name)
    content.update("A", dSecurityGroup="Secure")
    run("sync-sites")
    assert sites.names() == ["PLAIN"]
