import io
import itertools
import tracemalloc
import zipfile

import pytest

from connectors.errors import Retry
from connectors.item import CHUNK_SIZE, Attachment
from jobs.scripts.host import ScriptError
from tests.jobs.scripts.conftest import example, files_of, thing


def test_attachments_are_replaced_added_renamed_and_removed(scripts, tmp_path):
    (tmp_path / "file").write_bytes(b"file")
    item = thing(files={"kept": b"1", "replaced": b"ab", "removed": b"3", "old": b"4"})
    result = scripts.migrate(
        "import io\n"
        "attachments['replaced'] = b''.join(attachments['replaced'].read() for _ in (1, 2))\n"
        "attachments['text'] = 'é'\n"
        "attachments['empty'] = b''\n"
        f"with open({str(tmp_path / 'file')!r}, 'rb') as file: attachments['file'] = file\n"
        "written = io.StringIO(); written.write('written'); attachments['written'] = written\n"
        "attachments['again'] = attachments['file'].read().upper()\n"
        "attachments['new'] = attachments.pop('old')\n"
        "del attachments['removed']",
        item,
    )
    assert files_of(result) == {
        "kept": b"1",
        "replaced": b"abab",
        "text": "é".encode(),
        "empty": b"",
        "file": b"file",
        "written": b"written",
        "again": b"FILE",
        "new": b"4",
    }
    assert result.attachments[0] is item.attachments[0]
    assert result.size == sum(map(len, files_of(result).values()))


def test_all_attachments_can_be_assigned_at_once(scripts):
    item = thing(files={"a": b"1", "b": b"2"})
    result = scripts.migrate("attachments = {'c': attachments['a']}", item)
    assert files_of(result) == {"c": b"1"}


def test_the_manuals_generator_rewrites_line_ends(scripts):
    result = scripts.migrate(example("Unix line ends"), thing(files={"content": b"a\r\nb\r\n"}))
    assert files_of(result) == {"content": b"a\nb\n"}


def test_a_script_can_seek(scripts):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        writer.writestr("inner", "Inside")
    code = "import zipfile; attachments['f'] = zipfile.ZipFile(attachments['f']).open('inner')"
    assert files_of(scripts.migrate(code, thing(files={"f": archive.getvalue()}))) == {
        "f": b"Inside"
    }


def test_an_attachment_that_the_script_ignores_is_not_read(scripts):
    item = thing()
    item.attachments = [Attachment("content", pytest.fail)]
    result = scripts.migrate("assert 'content' in attachments; attachments['content']", item)
    assert result.attachments == item.attachments


def test_an_attachment_larger_than_the_memory_limit_streams_both_ways(scripts):
    item = thing()
    item.attachments = [Attachment("f", lambda: itertools.repeat(b"a" * CHUNK_SIZE, 150))]
    code = "f = attachments['f']; attachments['f'] = iter(lambda: f.read(99_999).upper() or 0, 0)"
    tracemalloc.start()
    try:
        result = scripts.host(code, megabytes=64, seconds=300).migrate(item, "live")
        assert (
            sum(chunk.count(b"A") for chunk in result.attachments[0].chunks()) == 150 * CHUNK_SIZE
        )
        assert tracemalloc.get_traced_memory()[1] < 20 * CHUNK_SIZE
    finally:
        tracemalloc.stop()


def test_new_attachments_outlive_the_process_until_they_are_released(scripts):
    host = scripts.host("import os; attachments['f'] = item.name; item.attributes and os._exit(1)")
    first = host.migrate(thing(), "live")
    with pytest.raises(ScriptError):
        host.migrate(thing(crash=True), "live")
    assert files_of(first) == {"f": b"One"}
    host.release()
    with pytest.raises(ValueError, match="closed file"):
        files_of(first)
    assert files_of(host.migrate(thing(), "live")) == {"f": b"One"}


def test_the_sources_fault_counts_even_if_the_script_catches_it(scripts):
    def changing():
        yield b"half"
        raise Retry("It changed.")

    item = thing()
    item.attachments = [Attachment("f", changing)]
    with pytest.raises(Retry, match="It changed"):
        scripts.migrate("try: attachments['f'].read()\nexcept OSError: attachments['f'] = ''", item)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("attachments['contnet']", "line 1: No attachment 'contnet'. Did you mean 'content'?"),
        ("attachments['content'] = None", "use `del attachments[name]`"),
        ("attachments['content'] = iter([1])", "bytes or text, not int"),
    ],
)
def test_misuse_names_its_cause(scripts, code, message):
    assert message in scripts.fault(code, thing(files={"content": b""}))
