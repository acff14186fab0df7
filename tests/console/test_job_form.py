import re
from html.parser import HTMLParser

import pytest

from jobs.models import Job, Script
from jobs.serializers import JobSerializer
from tests.console.test_pages import HTMX, JOB, pk_of


class Submitted(HTMLParser):
    """What a browser would send for the untouched form."""

    def __init__(self, page):
        super().__init__()
        self.data, self.name, self.tag = {}, None, None
        self.feed(page[page.index('id="form"') :])

    def handle_starttag(self, tag, attributes):
        given, self.tag = dict(attributes), tag
        if tag in ("select", "textarea"):
            self.name = given["name"]
        elif tag == "option" and "selected" in given:
            self.data[self.name] = given["value"]
        elif tag == "input" and "name" in given:
            is_box = given["type"] in ("checkbox", "radio")
            if not is_box or "checked" in given:
                self.data.setdefault(given["name"], []).append(given.get("value", "on" * is_box))

    def handle_data(self, text):
        if self.tag == "textarea":
            self.data[self.name], self.tag = text.removeprefix("\n").replace("\n", "\r\n"), None


def saved(**keys):
    serializer = JobSerializer(data={"name": "job", "source": "source", "target": "target"} | keys)
    serializer.is_valid(raise_exception=True)
    return serializer.save()


def edit(console, job, changes=None):
    data = Submitted(console.text("jobs_job_edit", job.pk)).data | (changes or {})
    page = console.post("jobs_job_edit", job.pk, data=data)
    job.refresh_from_db()
    return page


SYNC = {
    "type": "sync",
    "description": "Two\nlines",
    "mirror": True,
    "batch_size": 7,
    "allow_deletes": 12,
    "keep_originals": 0,
    "references": ["needs", "mentions"],
    "schedule": {"pattern": "2:0:0 5/*/*", "timezone": "UTC", "hours": ["Fri"], "enabled": True},
    "report": {"mail": ["a@example.org"], "webhook": "elsewhere", "when": ["success", "failure"]},
    "trigger": {"job": "next", "statuses": ["failed", "imported"]},
}


@pytest.mark.parametrize(
    "keys",
    [
        SYNC,
        {"type": "comparison", "compare": ["body", "time"], "mark_failed_by_reference": False},
        {"type": "computation", "schedule": {"cron": "@daily", "enabled": False}},
        {"type": "deletion", "source_tag": "default-deleted", "allow_deletes": 5},
        {"type": "script", "target": None, "script": "tidy"},
    ],
    ids=lambda keys: keys["type"],
)
def test_saving_an_untouched_job_changes_nothing(console, engine, keys):
    Script.objects.create(name="tidy", kind="job", code="pass")
    engine.job("next")
    job = saved(**keys)
    before = job.freeze()
    assert "Saved job." in edit(console, job)
    assert (job.freeze(), job.history.count()) == (before, 1)


def test_changing_one_part_of_a_key_keeps_its_others(console, engine):
    engine.job("next")
    job = saved(**SYNC)
    edit(console, job, {"schedule-timezone": "Asia/Tokyo", "report-when": "failure"})
    assert job.schedule == SYNC["schedule"] | {"timezone": "Asia/Tokyo"}
    assert job.report == SYNC["report"] | {"when": ["failure"]}
    emptied = ("schedule-cron", "report-mail", "report-webhook", "trigger-job")
    edit(console, job, dict.fromkeys(emptied, ""))
    assert (job.schedule, job.report, job.trigger_job, job.trigger_statuses) == ({}, {}, None, [])


def test_another_type_drops_only_what_it_has_no_use_for(console, engine):
    job = saved(type="sync", mirror=True, batch_size=7, keep_originals=9)
    edit(console, job, {"type": "migration", "batch_size": "not shown any more"})
    assert (job.type, job.mirror, job.batch_size, job.keep_originals) == ("migration", False, 50, 9)
    edit(console, job, {"type": "computation"})
    assert (job.type, job.target) == ("computation", None)


@pytest.mark.parametrize(
    ("typed", "tab", "message"),
    [
        ({"schedule-cron": "0 0 31 2 *"}, "schedule", "It never fires"),
        ({"schedule-hours": "Sat"}, "schedule", "Give either a cron line"),
        ({"report-mail": "nobody"}, "reports", "is no mail address"),
        ({"type": "script"}, "rules", "needs a script of kind job"),
    ],
)
def test_a_fault_opens_its_tab(console, engine, typed, tab, message):
    form = JOB | {"source": pk_of("source"), "target": pk_of("target")}
    page = console.post("jobs_job_add", data=form | typed)
    assert (f'data-tab="{tab}"' in page, message in page, Job.objects.count()) == (True, True, 0)


def test_a_loop_is_refused_and_a_chain_shows_before_launch(console, engine):
    last = saved(name="last")
    first = saved(name="first", type="computation", trigger={"job": "last", "statuses": "computed"})
    assert "This makes a loop" in edit(console, last, {"trigger-job": first.pk})
    assert re.search(
        r"its computed items →.*>last<", console.text("jobs_job_change", first.pk), re.S
    )
    assert "It starts after" in console.text("jobs_job_change", last.pk)


def test_a_typed_schedule_shows_its_next_five_runs_or_its_fault(console):
    def preview(**typed):
        data = {f"schedule-{key}": value for key, value in typed.items()}
        return console.post("jobs_job_next_runs", data=data, headers=HTMX)

    runs = re.findall("<li>(.*?)</li>", preview(cron="30 2 * * mon", timezone="Asia/Tokyo"))
    assert [(run[:3], run[-9:]) for run in runs] == [("Mon", "02:30 JST")] * 5
    assert "Unknown time zone" in preview(cron="@daily", timezone="Mars")
    assert "Null characters" in preview(cron="\0")
    assert "only when it is launched" in preview(cron="")
