"""Everything that the service's logic works with."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Request
from sqlalchemy import event
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from enginesmith.errors import Unavailable
from enginesmith_service.changes import Changes
from enginesmith_service.database import Database
from enginesmith_service.rate_limit import RateLimit
from enginesmith_service.settings import ServiceSettings
from enginesmith_service.store import Store, open_store
from enginesmith_service.wakeups import Wakeups


@dataclass(frozen=True)
class Context:
    settings: ServiceSettings
    db: Database
    store: Store
    wakeups: Wakeups
    rate_limit: RateLimit
    changes: Changes = field(default_factory=Changes)

    @classmethod
    def open(cls, settings: ServiceSettings) -> "Context":
        return cls(
            settings,
            Database(settings.database_url.get_secret_value()),
            open_store(settings.store_url),
            Wakeups(settings.broker_url.get_secret_value()),
            RateLimit(settings.rate_limit),
        )

    def close(self) -> None:
        self.wakeups.close()
        self.db.engine.dispose()


@contextmanager
def connected(settings: ServiceSettings) -> Iterator[Context]:
    """For an operator's command, which should name a database that it cannot reach."""
    with closing(Context.open(settings)) as ctx:
        try:
            ctx.db.engine.connect().close()
        except OperationalError as error:
            reason = str(error.orig).partition("\n")[0]
            fix = "Check ENGINESMITH_DATABASE_URL, and that the database runs."
            raise Unavailable.because(f"Cannot open the database: {reason}.", fix) from error
        yield ctx


def after_commit(session: Session, action: Callable[[], object]) -> None:
    event.listen(session, "after_commit", lambda _: action(), once=True)


async def _of_request(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


Ctx = Annotated[Context, Depends(_of_request)]
