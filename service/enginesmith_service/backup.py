"""Checks that the store holds the files that the database names, as after a restore."""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlalchemy import select, tuple_

from enginesmith_service.blobs import service as blobs
from enginesmith_service.blobs.table import BlobRow
from enginesmith_service.context import Context

BATCH = 500


@dataclass(frozen=True)
class Damage:
    project: str
    digest: str
    fault: str


def verify(ctx: Context, *, read: bool, mark_lost: bool) -> tuple[int, list[Damage]]:
    """How many files the database counts on, and those of them that the store does not hold."""
    count, damaged = 0, []
    for row in _complete_blobs(ctx):
        count += 1
        # A file that was collected or uploaded anew since its row was read is not damaged.
        if (fault := _fault(ctx, row, read)) and blobs.find(ctx, row.project, row.digest).parts == row.parts:
            damaged.append(Damage(row.project, row.digest, fault))
            if mark_lost:
                with ctx.db.write() as session:
                    blobs.mark_lost(session, row)
    return count, damaged


def _complete_blobs(ctx: Context) -> Iterator[BlobRow]:
    key, after = (BlobRow.project, BlobRow.digest), ("", "")
    while True:
        query = select(BlobRow).where(BlobRow.complete, tuple_(*key) > after).order_by(*key).limit(BATCH)
        with ctx.db.read() as session:
            rows = session.scalars(query).all()
        if not rows:
            return
        yield from rows
        after = rows[-1].project, rows[-1].digest


def _fault(ctx: Context, row: BlobRow, read: bool) -> str | None:
    if not blobs.still_stored(ctx, row):
        return "missing"
    try:
        return "corrupt" if read and blobs.stored_digest(ctx, row) != row.digest else None
    except FileNotFoundError:
        return "missing"
