"""Jobs of all types, and their triggers, as project files and the API define them."""

import pytest

from connectors.errors import Refused
from jobs import housekeeping
from jobs.chains.definitions import chain
from jobs.chains.serializers import ChainStepSerializer
from jobs.models import Job
from jobs.serializers import JobSerializer
from motion.projects.dumping import dump

BOTH = "source: source, target: target"
EVERYTHING = """
connectors:
  share: {adapter: filesystem, path: share}
  library: {adapter: filesystem, path: library}
  shop: {adapter: database, url: "sqlite:///shop.db"}
scripts:
  look: {kind: job, code: pass}
jobs:
  compare:
    type: comparison
    source: share
    target: library
    compare: [time, attachments]
    trigger: {job: mend, statuses: [different, missing]}
    schedule: {cron: "0 2 * * *", timezone: Europe/Lisbon, enabled: false}
    report: {mail: ops@example.com}
  mend: {source: share, target: library, keep_originals: 0, trigger: {job: keep}}
  keep: {type: sync, source: share, target: shop, mirror: true, transactional: true, batch_size: 9}
  purge: {type: deletion, target: library, root_ids: [a], allow_deletes: 5}
  raze: {type: deletion, source: share, target: library, root_ids: [a], expand_strong: true}
  look: {type: script, target: library, script: look}
"""


def save(name, **data):
    existing = Job.objects.filter(name=name).first()
    serializer = JobSerializer(existing, data | {"name": name}, partial=bool(existing))
    return serializer.save() if serializer.is_valid() else str(serializer.errors)


def test_a_dump_of_all_job_types_applies_without_a_change(project):
    lines = project.apply(EVERYTHING)
    assert lines[4:7] == ["job compare: created", "job mend: created", "job keep: created"]
    assert {job.history.count() for job in Job.objects.all()} == {1}
    jobs = dump().partition("\njobs:")[2]
    assert {line.split()[-1] for line in project.apply(f"jobs:{jobs}")} == {"unchanged"}
    assert jobs.count("expand_strong") == 1
    purge, raze = Job.objects.filter(type="deletion")
    assert (purge.source.name, purge.target, purge.expand_strong) == ("library", None, False)
    assert raze.expand_strong
    steps = ChainStepSerializer(chain(Job.objects.get(name="compare")), many=True).data
    assert [(step["job"], step["statuses"]) for step in steps] == [
        ("compare", []),
        ("mend", ["different", "missing"]),
        ("keep", []),
    ]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (f"{BOTH}, mirror: true", "mirror: A migration job has no use for this.*sync"),
        (f"{BOTH}, type: sync, compare: [time]", "compare: A sync job has no use"),
        (f"{BOTH}, type: comparison, compare: [tiem]", "compare: Unknown aspect.*time"),
        ("source: source, type: comparison", "target: A comparison needs a target"),
        ("source: source, type: script", "script: A script job needs"),
        (f"{BOTH}, type: sync, transactional: true", "target: .*one transaction"),
        ("target: target, type: deletion", "roots: .*does not say what to delete"),
        ("target: nowhere, type: deletion, root_ids: a", "target: Unknown connector"),
        (f"{BOTH}, source_tag: -deleted", "source_tag: .*has no content"),
        (f"{BOTH}, target_tag: default-deleted", "target_tag: .*cannot be a target"),
        ("type: deletion, source: source, source_tag: -deleted", "source_tag: .*no content"),
        (f"{BOTH}, type: sync, roots: 'creationtime > :last_success'", "roots: .*its token"),
        (f"{BOTH}, trigger: other", "trigger: Expected keys"),
        (f"{BOTH}, trigger: {{job: othre}}", "trigger.job: Unknown job.*other"),
        (f"{BOTH}, trigger: {{statuses: imported}}", "trigger.job: Name the job"),
        (f"{BOTH}, trigger: {{job: other, status: a}}", "trigger.status: Unknown key"),
        (f"{BOTH}, trigger: {{job: other, statuses: equal}}", "trigger: No item of a migration"),
        (f"{BOTH}, trigger: {{job: other, statuses: imported}}", "Sync 'other' cannot take"),
        (f"{BOTH}, trigger: {{job: job}}", "trigger: This makes a loop: job → job"),
        (f"{BOTH}, schedule: {{cron: often}}", "schedule.cron"),
    ],
)
def test_a_job_that_makes_no_sense_is_refused_with_all_of_its_file(project, keys, message):
    with pytest.raises(Refused, match=message):
        project.jobs(job=keys, other=f"{BOTH}, type: sync")
    assert not Job.objects.exists()


def test_the_kind_of_script_follows_the_type_of_job(project):
    with pytest.raises(Refused, match="of kind comparison"):
        project.apply(f"""
            scripts: {{edit: {{code: pass}}}}
            jobs: {{job: {{{BOTH}, type: comparison, script: edit}}}}
        """)


def test_a_loop_is_judged_by_the_state_that_a_file_leaves(project):
    project.jobs(a=f"{BOTH}, trigger: {{job: b}}", b=f"{BOTH}, trigger: {{job: c}}", c=BOTH)
    with pytest.raises(Refused, match="loop: c → a → b → c"):
        project.jobs(c=f"{BOTH}, trigger: {{job: a}}")
    assert "loop: c → a → b → c" in save("c", trigger={"job": "a"})
    project.jobs(c=f"{BOTH}, trigger: {{job: a}}", b=BOTH)
    assert [step.job.name for step in chain(Job.objects.get(name="c"))] == ["c", "a", "b"]


def test_a_deletion_saved_before_its_giver_cannot_be_run_or_scheduled_alone(project):
    assert not save("purge", type="deletion", target="target").expand_strong
    assert "does not say what to delete" in save("purge", schedule={"cron": "0 2 * * *"})
    for look in (True, False):
        with pytest.raises(Refused, match="does not say what to delete"):
            project.launch("purge", look=look)


def test_a_job_that_is_handed_items_cannot_become_a_sync(project):
    project.jobs(
        a="type: computation, source: source, trigger: {job: b, statuses: computed}", b=BOTH
    )
    assert "cannot take the items" in save("b", type="sync")
    assert save("a", description="Keeps its trigger").trigger_statuses == ["computed"]


@pytest.mark.parametrize(
    ("giver", "status", "taker", "message"),
    [
        (
            "type: computation, source: source, source_tag: -deleted",
            "computed",
            BOTH,
            "cannot read",
        ),
        (
            "type: computation, source: source, source_tag: -deleted",
            "computed",
            "type: deletion, source: source",
            "have left 'source' already",
        ),
        ("type: computation, source: target", "computed", f"type: deletion, {BOTH}", "their links"),
        (f"type: comparison, {BOTH}", "extra", "type: deletion, source: source", "are in target"),
        (f"type: comparison, {BOTH}", "[extra, missing]", BOTH, "one or the other"),
    ],
)
def test_items_are_handed_only_to_a_job_that_can_use_them(project, giver, status, taker, message):
    with pytest.raises(Refused, match=message):
        project.jobs(a=f"{giver}, trigger: {{job: b, statuses: {status}}}", b=taker)


def test_a_job_that_another_triggers_is_not_deleted(project):
    project.jobs(a=f"{BOTH}, trigger: {{job: b}}", b=BOTH)
    with pytest.raises(Refused, match="is triggered by 'a'"):
        housekeeping.delete_job(Job.objects.get(name="b"))
