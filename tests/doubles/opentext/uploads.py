"""Files that arrive whole, or as a large upload in parts."""

import secrets
from dataclasses import dataclass, field, replace
from math import ceil

from tests.doubles.opentext.model import File, Member
from tests.doubles.opentext.protocol import Arguments, api, refuse, results
from tests.doubles.opentext.repository import Repository


@dataclass
class _Upload:
    user: Member
    file: File
    size: int
    count: int
    parts: dict = field(default_factory=dict)
    is_closed: bool = False


def file_part(request, name):
    if name not in request.files:
        refuse(400, f"Missing required parameter '{name.title()}'")
    part = request.files[name]
    return File(part.read(), part.filename, part.content_type or File.mime_type)


class Uploads(Repository):
    def __init__(self, **habits):
        super().__init__(**habits)
        # By key, large uploads that were neither used nor cancelled.
        self.uploads = {}

    def uploaded(self, request, arguments):
        if "upload_key" not in arguments:
            return file_part(request, "file")
        if not self._upload(arguments["upload_key"]).is_closed:
            refuse(500, "Invalid status. The upload is not complete.")
        return self.uploads.pop(arguments["upload_key"]).file

    @api("GET", "/v2/multipart/settings")
    def upload_settings(self, request):
        sizes = {"min_size": self.habits.min_upload, "max_size": self.habits.max_upload}
        return results(request, {"data": {"is_enabled": self.habits.large_uploads, **sizes}})

    @api("POST", "/v2/multipart")
    def start_upload(self, request):
        arguments, habits = Arguments(request), self.habits
        if not habits.large_uploads:
            refuse(500, "Large File Upload is not enabled.")
        file = File(b"", arguments["file_name"], arguments["mime_type"])
        size, least, most = arguments.integer("file_size"), habits.min_upload, habits.max_upload
        if not least <= size <= most:
            refuse(500, f"Invalid block size: File size must be between {least} and {most} bytes.")
        key, count = secrets.token_hex(), ceil(size / habits.part_size)
        self.uploads[key] = _Upload(self.user, file, size, count)
        data = {"upload_key": key, "num_parts": count, "part_size": habits.part_size}
        return results(request, {"data": data}) if habits.wraps_uploads else data

    @api("POST", "/v2/multipart/<key>/<int:number>")
    def upload_part(self, request, key, number):
        upload, size = self._upload(key), self.habits.part_size
        if not 1 <= number <= upload.count:
            refuse(500, f"Invalid BlockID: Expected BlockID between 1 and {upload.count}")
        if number in upload.parts:
            refuse(500, f"Invalid BlockID: BlockID {number} has already been uploaded.")
        content = file_part(request, "part_content").content
        if len(content) != min(size, upload.size - (number - 1) * size):
            refuse(500, "Invalid block size")
        upload.parts[number] = content
        return results(request)

    @api("POST", "/v2/multipart/<key>")
    def complete_upload(self, request, key):
        upload = self._upload(key)
        if upload.is_closed or len(upload.parts) < upload.count:
            refuse(500, "Invalid status. Cannot close an empty or already closed upload.")
        content = b"".join(upload.parts[number] for number in sorted(upload.parts))
        upload.file, upload.is_closed = replace(upload.file, content=content), True
        return results(request)

    @api("DELETE", "/v2/multipart/<key>")
    def cancel_upload(self, request, key):
        self._upload(key)
        del self.uploads[key]
        return results(request)

    def _upload(self, key):
        if key not in self.uploads or self.uploads[key].user is not self.user:
            refuse(500, "Failed to complete request. The UploadKey is invalid.")
        return self.uploads[key]
