"""A phone's photos go straight to a draft folder in the state, never to memory or /tmp."""

import re
import shutil
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from flask import Request, abort, current_app, g, request

from edgeface.common.files import draft_folder
from edgeface.enrolment.staging import SPARE_BYTES
from edgeface.web.limits import MOST_FILES

_LONGEST_NAME = 50  # characters, so that any name fits the file system


class UploadRequest(Request):
    def _get_file_stream(
        self,
        total_content_length: int | None,
        content_type: str | None,
        filename: str | None = None,
        content_length: int | None = None,
    ) -> IO[bytes]:
        if "caller" not in g:
            abort(400, "This page takes no files.")
        if "uploads" not in g:
            state = current_app.config["STATE"]
            if shutil.disk_usage(state).free < (total_content_length or 0) + SPARE_BYTES:
                abort(413, "The door's memory card is too full for these photos.")
            g.uploads = ExitStack()
            g.upload_folder = g.uploads.enter_context(draft_folder(state))
        if (count := len(list(g.upload_folder.iterdir()))) >= MOST_FILES:
            abort(413)
        # A folder each, as an iPhone calls every photo image.jpg.
        (folder := g.upload_folder / str(count)).mkdir()
        name = re.sub(r"[^\w .()+-]", "_", filename or "")[-_LONGEST_NAME:].lstrip(". ")
        file: IO[bytes] = g.uploads.enter_context((folder / (name or "photo")).open("w+b"))
        return file


def uploaded_files() -> list[Path]:
    chosen = [file for file in request.files.getlist("photos") if file.filename]
    for file in chosen:
        file.stream.flush()
    return [Path(file.stream.name) for file in chosen]


def discard_uploads(_error: BaseException | None) -> None:
    """Delete the request's uploads, unless a job has taken them over."""
    if "uploads" in g:
        g.uploads.close()
