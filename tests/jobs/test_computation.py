"""The examples of the WEM Motion manual, rebuilt from its prose, and the readings beside them."""

import pytest

from audit.errors import Refused
from connectors.description import ReferenceType
from jobs import operations
from tests.jobs.conftest import by_id


@pytest.fixture
def sites(engine):
    source = engine.source
    source.reference_types = [
        *(ReferenceType(name) for name in ("subChannel", "channelContent")),
        *(
            ReferenceType(name, strong=True)
            for name in ("parentChannel", "contentChannel", "attributeReference")
        ),
    ]
    source.put("SiteA", type="Site", subChannel="HomeA")
    source.put("HomeA", type="Channel", parentChannel="SiteA", channelContent="Content")
    source.put("SiteB", type="Site", subChannel="HomeB")
    source.put(
        "HomeB",
        type="Channel",
        parentChannel="SiteB",
        subChannel="Private",
        channelContent="Content",
    )
    source.put("Private", type="Channel", parentChannel="HomeB")
    source.put("Content", type="Content", contentChannel="HomeA HomeB", attributeReference="Logo")
    source.put("Logo", type="StaticFile")
    return {"roots": "name = 'SiteA'", "references": ["subChannel", "channelContent"]}


@pytest.mark.parametrize("some", [1000, 2])
def test_one_site_is_computed_without_the_other(engine, sites, monkeypatch, some):
    monkeypatch.setattr("jobs.run.references._HOLDERS_PER_QUERY", some)
    monkeypatch.setattr("jobs.run.computing._ITEMS_PER_COMMIT", some)
    execution = engine.compute(**sites, filter_after="name <> 'SiteB'")
    assert by_id(execution, "level") == {
        "SiteA": 0,
        "HomeB": 0,
        "Logo": 0,
        "HomeA": 1,
        "Content": 2,
    }
    assert (execution.status, execution.counts) == ("completed", {"computed": 5})
    assert engine.target.writes == []


def test_phase_two_does_not_follow_the_chosen_types_again(engine, sites):
    assert set(by_id(engine.compute(**sites))) == {
        "SiteA",
        "HomeA",
        "Content",
        "Logo",
        "HomeB",
        "SiteB",
    }


def test_without_strong_expansion_strong_references_still_give_levels(engine, sites):
    execution = engine.compute(**sites, expand_strong=False)
    assert by_id(execution, "level") == {"SiteA": 0, "HomeA": 1, "Content": 2}


def test_each_item_says_how_it_came_in(engine, sites):
    items = engine.compute(**sites).items.values_list("source_id", "via__systemid", "via_reference")
    assert set(items) == {
        ("SiteA", None, ""),
        ("HomeA", "SiteA", "subChannel"),
        ("Content", "HomeA", "channelContent"),
        ("Logo", "Content", "attributeReference"),
        ("HomeB", "Content", "contentChannel"),
        ("SiteB", "HomeB", "parentChannel"),
    }


@pytest.mark.parametrize(
    ("filter", "expected"), [("filter_while", {"A", "D"}), ("filter_after", {"A", "C", "D"})]
)
def test_filtering_while_expanding_prunes_and_filtering_after_removes_one(engine, filter, expected):
    engine.source.put("A", mentions="B D")
    engine.source.put("B", mentions="C D")
    engine.source.put("C")
    engine.source.put("D")
    execution = engine.compute(root_ids=["A"], references=["mentions"], **{filter: "name <> 'B'"})
    assert set(by_id(execution)) == expected


def test_the_filter_while_expanding_applies_to_roots_and_to_strong_references(engine, sites):
    execution = engine.compute(root_ids=["Content", "SiteB"], filter_while="name NOT LIKE '%B'")
    assert set(by_id(execution)) == {"Content", "HomeA", "SiteA", "Logo"}


def test_the_cycle_resolver_weakens_marked_references_only_inside_the_cycle(engine):
    engine.source.put("A1", prefers="B1")
    engine.source.put("B1", needs="C1")
    engine.source.put("C1", needs="A1", prefers="D1")
    engine.source.put("D1", needs="E1")
    engine.source.put("E1")
    assert by_id(engine.compute(), "level") == {"A1": 0, "E1": 0, "D1": 1, "C1": 2, "B1": 3}


def test_a_reference_to_the_item_itself_is_no_cycle(engine):
    engine.source.put("A", needs="A")
    assert by_id(engine.compute(), "cycle") == {"A": None}


def test_a_reverse_type_finds_what_refers_to_the_roots(engine):
    engine.source.put("customer")
    engine.source.put("invoice", needs="customer")
    engine.source.put("other")
    execution = engine.compute(root_ids=["customer"], references=["neededBy"])
    assert by_id(execution, "via_reference") == {"customer": "", "invoice": "neededBy"}


def test_a_deleted_item_is_not_selected(engine):
    engine.source.put("A")
    engine.source.put("B", needs="A")
    engine.compute()
    del engine.source.items["B"]
    assert set(by_id(engine.compute(root_ids=["A"], references=["neededBy"]))) == {"A"}


def test_an_unknown_root_is_refused(engine):
    engine.source.put("A")
    execution = engine.run(root_ids=["A", "Z"])
    assert execution.refused
    assert "no item 'Z'" in execution.error
    assert engine.target.writes == []


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"references": ["need"]}, "Did you mean 'needs'"),
        ({"roots": "nmae = 'A'"}, "roots: .*name"),
    ],
)
def test_a_bad_selection_is_refused_before_there_is_an_execution(engine, fields, message):
    job = engine.job(**fields)
    with pytest.raises(Refused, match=message):
        operations.launch(job)
    assert not job.executions.exists()
