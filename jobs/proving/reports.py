"""A reconciliation's two reports, as streams, downloads and files."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

from django.conf import settings
from django.http import FileResponse, StreamingHttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from audit.errors import Refused
from audit.outputs import new_file, require_free, require_writable
from jobs.models import Execution
from jobs.proving import page
from jobs.proving.summary import Summary
from jobs.workbench.workbook import XLSX

FORMATS = ("html", "xlsx")


def stream_page(execution: Execution) -> Iterator[str]:
    return page.stream(Summary(execution))


def write_workbook(execution: Execution, file: IO[bytes]) -> None:
    # Imported here, since loading openpyxl would slow every `motion verify`.
    from jobs.proving import workbook

    workbook.write(Summary(execution), file)


def file_name(execution: Execution, format: str) -> str:
    return f"proof-{slugify(execution.name)[:80]}-{execution.pk}.{format}"


def download(execution: Execution, format: str) -> StreamingHttpResponse:
    name = file_name(execution, format)
    if format not in FORMATS:
        raise Refused(f"A report is {' or '.join(FORMATS)}, not {format!r}.")
    if format == "html":
        headers = {"Content-Disposition": content_disposition_header(True, name)}
        return StreamingHttpResponse(stream_page(execution), headers=headers)
    file = tempfile.TemporaryFile()  # noqa: SIM115
    try:
        write_workbook(execution, file)
    except BaseException:
        file.close()
        raise
    file.seek(0)
    return FileResponse(file, as_attachment=True, filename=name, content_type=XLSX)


def check_outputs(outputs: Sequence[str]) -> None:
    """Each is a file of one of the formats, or a folder for both."""
    for output in outputs:
        if os.path.isdir(path := Path(output)):
            require_writable(path)
        elif _format_of(path) in FORMATS:
            require_free(path, overwrite=True)
        else:
            raise Refused(f"{output!r} is no folder, and ends in neither .html nor .xlsx.")


def save(execution: Execution, outputs: Sequence[str]) -> list[Path]:
    """Returns the files. By default they go to Motion's home, which is part of neither side."""
    places = [Path(output).absolute() for output in outputs]
    if not places:
        places = [settings.MOTION_HOME / "reports"]
        places[0].mkdir(mode=0o700, exist_ok=True)
    names = [file_name(execution, format) for format in FORMATS]
    named = (p for at in places for p in ([at / n for n in names] if os.path.isdir(at) else [at]))
    paths = list(dict.fromkeys(named))
    for path in paths:
        try:
            _save(execution, path)
        except OSError as error:
            raise Refused(
                f"Cannot write {path}: {error.strerror}. Try another place with "
                f"`motion verify --report {execution.pk} --output FOLDER`."
            ) from None
    return paths


def _format_of(path: Path) -> str:
    return path.suffix.lower().removeprefix(".")


def _save(execution: Execution, path: Path) -> None:
    with new_file(path, overwrite=True) as file:
        if _format_of(path) == "html":
            file.writelines(map(str.encode, stream_page(execution)))
        else:
            write_workbook(execution, file)
