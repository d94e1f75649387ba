"""`--scheduler`: send the library's joblib work to a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from nextview.cli.options import option
from nextview.errors import OptionError

Scheduler = Annotated[
    str | None,
    option("Work on this Dask cluster, whose workers see the same files.", metavar="ADDRESS"),
]

_CONNECT_SECONDS = 5


@contextmanager
def working_on(scheduler: str | None) -> Iterator[int | None]:
    """Gives the cluster's number of threads, or `None` for this machine."""
    if scheduler is None:
        yield None
        return
    from joblib import parallel_config

    try:
        from distributed import Client
    except ImportError as error:
        raise OptionError(
            "--scheduler needs Dask. Install nextview with its dask extra."
        ) from error
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise OptionError(
            f"{scheduler}: no Dask scheduler answers ({error}). Give the address that "
            "`dask scheduler` prints."
        ) from error
    with client:
        threads = sum(client.nthreads().values())
        if not threads:
            raise OptionError(f"{scheduler}: has no workers. Start some with `dask worker`.")
        with parallel_config(backend="dask"):
            yield threads
