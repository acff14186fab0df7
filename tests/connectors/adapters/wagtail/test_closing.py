"""What is closed at the source, and is not written, does not stay public."""

from jobs.undo.operations import undo
from tests.connectors.adapters.wagtail.sites import (
    connect,
    done,
    edit,
    page,
    restricted_collection,
    titles,
    troubles,
    upload,
)
from tests.jobs.rulesets import route, rule_set

LIVE = ["Home", "Root"]


def test_what_is_closed_and_fails_is_withdrawn_until_it_can_be_written(engine, new_wagtail):
    old, new = new_wagtail(), new_wagtail()
    connect(engine, source=old, target=new)
    plain, drafted = page(old, "Plain"), page(old, "Drafted")
    edit(old, drafted, live=False, body="<p>Later</p>")
    upload(old, "a.png")
    hidden = restricted_collection(new)
    job = {"target_options": {"private_collection": hidden}}
    engine.run(**job)
    done(old.api.post(f"pages/{drafted}/actions/unpublish/", json={}))
    done(old.api.patch("images/1/", json={"collection_id": restricted_collection(old)}))
    old.python(f"PageViewRestriction.objects.create(page_id={plain}, restriction_type='login')")
    rules = rule_set(route(when="approvalstatus = 'live'", unmapped="copy"), unmatched="fail")

    failed = engine.run(rules=rules, **job)

    assert str(troubles(failed)).count("has lost the access") == 3
    assert titles(new, live=True) == LIVE
    assert titles(new, "Image", collection=hidden) == ["a.png"]
    assert engine.then(undo, failed).status == "completed"
    assert titles(new, live=True) == ["Drafted", "Home", "Plain", "Root"]
    assert titles(new, "Image", collection=hidden) == []
    engine.run(rules=rules, **job)
    assert engine.run(rules=None, **job).actions == {"update": 3}
    assert titles(new, live=True) == LIVE


def test_an_update_that_is_refused_once_it_has_unpublished_is_no_conflict(engine, new_wagtail):
    old, new = new_wagtail(), new_wagtail()
    connect(engine, source=old, target=new)
    number = page(old, "Refused")
    engine.run()
    done(old.api.post(f"pages/{number}/actions/unpublish/", json={}))
    edit(old, number, live=False, body="<p>New</p>")
    rules = rule_set(route(attributes={"title": repr("x" * 300)}, unmapped="copy"))
    assert engine.run(rules=rules).items.get(source_id=f"page:{number}").step == "write"
    assert titles(new, live=True) == LIVE
    assert engine.run(rules=None).actions == {"update": 1}
