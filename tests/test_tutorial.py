from datetime import UTC, datetime

from tests.tutorial import PAGE, Reader


def test_the_tutorial_runs_as_written_and_the_corrected_items_arrive(motion):
    Reader(motion).follow(PAGE)

    lease = motion.cwd / "library" / "Legal" / "012 Office lease.pdf"
    assert lease.read_text() == "lease\n"
    assert lease.stat().st_mtime == datetime(2020, 4, 3, tzinfo=UTC).timestamp()
    audit = motion.items(2)["scans/scan0019.pdf"]
    assert (audit["target_type"], audit["route"], audit["faults"]) == ("record", "documents", {})
    assert audit["target_attributes"]["retention"] == "10 years"
    assert audit["attributes"]["Keep for"] == "ten years"
