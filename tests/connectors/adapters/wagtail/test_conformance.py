from contextlib import nullcontext

import pytest

from connectors.adapters.wagtail import WagtailAdapter
from connectors.conformance import CHECKS, Samples, Status, Subject
from connectors.description import Description, ItemType, ReferenceType
from connectors.item import Attachment, Item, Reference
from tests.wxr_media import stand_in


def page(id, title, **references):
    edges = list(map(Reference._make, references.items()))
    attributes = {"title": title, "slug": id}
    return Item(id, "home.BlogPage", id, title, attributes=attributes, references=edges)


def image(id):
    content = Attachment("content", lambda: [stand_in(id)])
    return Item(id, "image", id, id, attributes={"title": id}, attachments=[content])


SAMPLES = Samples(
    Description(
        [ItemType("home.BlogPage"), ItemType("image")],
        [ReferenceType("parent", strong=True), ReferenceType("image", strong=True)],
    ),
    items=[
        image("cat.png"),
        page("café", 'It\'s "<b>" 日本語 🙂', image="cat.png"),
        page("child", "First", parent="café"),
    ],
    edited=page("child", "Other", parent="café"),
    late=(page("early", "Early", image="late.png"), image("late.png")),
)


@pytest.mark.parametrize("check", CHECKS, ids=str)
def test_conformance(check, new_wagtail):
    site = new_wagtail()

    result = check.run(Subject(WagtailAdapter, lambda: nullcontext(site.settings), SAMPLES))

    assert result.status != Status.FAILED, result.message
