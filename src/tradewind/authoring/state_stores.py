"""Airflow 3.3's stores of task and asset state, which Tradewind does not have."""

from typing import NoReturn

from tradewind.authoring.exceptions import InvalidArgument


class RefusedStore:
    """In the context under the store's name, or a function that asks for it would get its default and fail on that."""

    def __init__(self, name: str) -> None:
        self._name = name

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise InvalidArgument(f"Tradewind does not support `{self._name}`. Keep the value in a Variable.")

    get = set = delete = clear = aget = aset = adelete = aclear = __getitem__ = _refuse


REFUSED_STORES = {name: RefusedStore(name) for name in ("task_state_store", "asset_state_store")}
