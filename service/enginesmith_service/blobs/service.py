"""Finding and reading blobs."""

import asyncio
import hashlib
from collections.abc import AsyncIterator, Iterable, Iterator
from datetime import datetime
from functools import partial
from pathlib import Path

import obstore
from sqlalchemy import ColumnElement, select, update
from sqlalchemy.orm import Session

from enginesmith.api.models import Blob
from enginesmith.errors import MissingFiles, Refused
from enginesmith.units import MIB
from enginesmith_service.blobs.table import BlobRow, UploadRow, folder_key, object_key
from enginesmith_service.context import Context
from enginesmith_service.database import now, upsert
from enginesmith_service.downloads import Download
from enginesmith_service.projects import quotas

READ_SIZE = 8 * MIB


def find(ctx: Context, project: str, digest: str) -> BlobRow:
    """A blob of which nothing has arrived is an empty, incomplete one."""
    with ctx.db.read() as session:
        row = session.get(BlobRow, (project, digest))
    return row or BlobRow(project=project, digest=digest, parts=[], size=0, complete=False)


def hold(ctx: Context, project: str, digest: str) -> BlobRow:
    """Finds a blob for one who will count on it, so its grace period starts anew."""
    if not (row := find(ctx, project, digest)).parts and not row.complete:
        return row
    with ctx.db.write() as session:
        touch(session, BlobRow.project == project, BlobRow.digest == digest)
    return find(ctx, project, digest)  # The collector may have been first.


def touch(session: Session, *which: ColumnElement[bool]) -> None:
    statement = update(BlobRow).where(*which).values(touched_at=now(session))
    session.execute(statement.execution_options(synchronize_session=False))


def describe(row: BlobRow) -> Blob:
    return Blob(digest=row.digest, size=row.size, complete=row.complete)


def require(session: Session, project: str, digests: Iterable[str]) -> dict[str, BlobRow]:
    """The project's complete blobs with these digests. Raises MissingFiles unless it has them all."""
    wanted = list(dict.fromkeys(digests))
    query = select(BlobRow).where(BlobRow.project == project, BlobRow.digest.in_(wanted), BlobRow.complete)
    found = {row.digest: row for row in session.scalars(query)} if wanted else {}
    if missing := [digest for digest in wanted if digest not in found]:
        raise MissingFiles(missing)
    return found


def still_stored(ctx: Context, row: BlobRow) -> bool:
    """Whether the store really holds what the database says that it does."""
    listing = obstore.list(ctx.store, folder_key(row.project, row.digest)).collect()
    sizes = {item["path"]: item["size"] for item in listing}
    return all(sizes.get(object_key(row.project, row.digest, part)) == part["size"] for part in row.parts)


def stored_digest(ctx: Context, row: BlobRow) -> str:
    """The SHA-256 of what the store holds.

    It does not use `read`: obstore's async calls end on a thread that aborts Python if that exits at once.
    """
    digest = hashlib.sha256()
    for key, first, last in _pieces(row, 0, row.size):
        digest.update(obstore.get_range(ctx.store, key, start=first, end=last))
    return digest.hexdigest()


def mark_lost(session: Session, row: BlobRow) -> None:
    """Lets the file be uploaded again. Its objects are left alone: the store may just be the wrong one."""
    seen, key = row.parts, (row.project, row.digest)
    current = session.get(BlobRow, key, with_for_update={"key_share": True}, populate_existing=True)
    if current and current.parts == seen:
        quotas.charge(session, current.project, -current.size)
        current.complete, current.parts, current.size = False, [], 0


def note_upload(session: Session, tag: str, project: str, digest: str, at: datetime) -> None:
    insert = upsert(session, UploadRow).values(tag=tag, project=project, digest=digest, at=at)
    session.execute(insert.on_conflict_do_update(index_elements=["tag"], set_={"at": at}))


async def read(ctx: Context, row: BlobRow, start: int, end: int) -> AsyncIterator[memoryview]:
    """The blob's bytes from `start` up to `end`. Each piece is fetched while the one before is in use."""
    ahead = None
    try:
        for key, first, last in _pieces(row, start, end):
            current = await ahead if ahead else None
            ahead = asyncio.ensure_future(obstore.get_range_async(ctx.store, key, start=first, end=last))
            if current is not None:
                yield memoryview(current)
        if ahead:
            yield memoryview(await ahead)
    except FileNotFoundError:
        raise await asyncio.to_thread(_lost, ctx, row) from None
    finally:
        if ahead:
            ahead.cancel()


async def save(ctx: Context, row: BlobRow, path: Path) -> None:
    with path.open("wb") as file:
        async for piece in read(ctx, row, 0, row.size):
            await asyncio.to_thread(file.write, piece)


def download(ctx: Context, project: str, digest: str) -> Download:
    row = find(ctx, project, digest)
    if not row.complete:
        raise _gone(digest)
    return Download(digest, row.size, partial(read, ctx, row))


def _pieces(row: BlobRow, start: int, end: int) -> Iterator[tuple[str, int, int]]:
    """Each object's key with a range inside it."""
    offset = 0
    for part in row.parts:
        stop = min(end - offset, part["size"])
        for first in range(max(start - offset, 0), stop, READ_SIZE):
            yield object_key(row.project, row.digest, part), first, min(first + READ_SIZE, stop)
        offset += part["size"]


def _lost(ctx: Context, row: BlobRow) -> Refused:
    with ctx.db.write() as session:
        mark_lost(session, row)
    return _gone(row.digest)


def _gone(digest: str) -> Refused:
    summary = f"The file {digest} is no longer in the object store."
    return Refused.because("not_found", summary, "Submit the build again.")
