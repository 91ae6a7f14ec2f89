"""The check of a run's conf that every trigger and backfill shares."""

from typing import Any

import msgspec

from tradewind.config.settings import Settings
from tradewind.model.dag_spec import DagSpec
from tradewind.model.errors import TradewindError
from tradewind.model.nesting import TOO_DEEP, is_too_deep
from tradewind.model.patterns import InvalidPattern, SlowPattern
from tradewind.worker.messages import storable

# It is stored with each change of the run, and sent to each of its tasks.
MAX_CONF_BYTES = 16 << 20
_MAX_FAULT_CHARACTERS = 1_000


def check_conf_size(conf: dict[str, Any] | None) -> None:
    if is_too_deep(conf):
        raise TradewindError(f"The run's conf {TOO_DEEP}")
    if len(msgspec.json.encode(conf, enc_hook=str)) > MAX_CONF_BYTES:
        raise TradewindError(
            f"The run's conf is larger than {MAX_CONF_BYTES >> 20} MiB. Write the data to a file, and pass its name."
        )


def check_conf(spec: DagSpec, conf: dict[str, Any] | None, settings: Settings) -> None:
    """Refuse a conf that the DAG's params do not allow, before it makes a run that can only fail."""
    check_conf_size(conf)
    given = (conf or {}) if settings.dag_run_conf_overrides_params else {}
    for name, param in spec.params.items():
        if name not in given and param.default is None:
            raise TradewindError(f"The param {name!r} of {spec.dag_id} has no default. Give it in the run's conf.")
    if any(param.schema for param in spec.params.values()):
        _check_schemas(spec, given)


def _check_schemas(spec: DagSpec, given: dict[str, Any]) -> None:
    """This runs in the scheduler and the web server, so it has a time limit."""
    from tradewind.scheduler.schema_limits import MAX_CHECK_SECONDS, SlowCheck, limited

    with limited():
        for name, param in spec.params.items():
            value = given[name] if name in given else msgspec.json.decode(param.default or "null")
            try:
                fault = param.schema and _fault(value, param.schema)
            except SlowCheck:
                raise TradewindError(
                    f"Checking the params of {spec.dag_id} takes more than {MAX_CHECK_SECONDS} s, and was given up at "
                    f"{name!r}. Write long lists to a file and pass its name, or simplify the schema."
                ) from None
            if fault:
                shown = storable(fault, _MAX_FAULT_CHARACTERS).rstrip(".")
                raise TradewindError(f"The param {name!r} of {spec.dag_id} is not valid: {shown}.")


def _fault(value: Any, schema: dict[str, Any]) -> str | None:
    """It fetches nothing."""
    from jsonschema import SchemaError, exceptions, validators
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    from tradewind.scheduler.schema_limits import ShortFormats

    kind = validators.validator_for(schema)
    try:
        kind.check_schema(schema)
        errors = kind(schema, format_checker=ShortFormats(), registry=Registry()).iter_errors(value)
        worst = exceptions.best_match(errors)
        return str(worst.message) if worst else None
    except SchemaError as error:
        return error.message
    except (InvalidPattern, SlowPattern, OverflowError) as error:
        return str(error)
    except Unresolvable as error:
        # A schema that is kept elsewhere is left to the run's tasks, which check the params again.
        return None if "://" in error.ref else f"its schema refers to {error.ref!r}, which it does not hold"
    except RecursionError:
        return "its schema refers to itself without end"
