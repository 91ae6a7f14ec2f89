"""The text of DAG files."""

from importlib.util import decode_source

from tradewind.config import archives
from tradewind.model.errors import NotFoundError
from tradewind.services.installation import Installation
from tradewind.services.lookup import KnownDag


def dags_in(installation: Installation, path: str) -> set[str]:
    with installation.store.read() as transaction:
        return {dag_id for dag_id, fileloc in transaction.dags.filelocs() if fileloc == path}


def source_of(dag: KnownDag) -> str:
    """As the file is now."""
    try:
        return decode_source(archives.read_source(dag.record.fileloc))
    except (OSError, SyntaxError, ValueError) as error:
        raise NotFoundError(f"The file of {dag.dag_id} cannot be read: {error}") from None
