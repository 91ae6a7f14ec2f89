"""Records the default values of Airflow's settings, by which `check` tells those that a user has changed.

Usage: python -m tools.list_airflow_defaults AIRFLOW_VENV...
"""

import configparser
import json
import re
import sys
from collections import defaultdict
from pathlib import Path

import yaml

TABLE = Path(__file__).parents[1] / "src/tradewind/services/checks/airflow_defaults.json"


def defaults_in(venv):
    [templates] = Path(venv).glob("lib/*/site-packages/airflow/config_templates")
    for section, body in yaml.safe_load((templates / "config.yml").read_text()).items():
        for key, option in body["options"].items():
            text = option["default"] or ""
            yield f"{section}.{key}", text if option.get("is_template") else as_written(text)
    of_providers = configparser.ConfigParser(interpolation=None)
    of_providers.read(templates / "provider_config_fallback_defaults.cfg")
    for section in of_providers.sections():
        yield from ((f"{section}.{key}", text) for key, text in of_providers[section].items())


def as_written(template):
    """As Airflow writes it into airflow.cfg, with `{}` for what differs between installations."""
    return template.format_map(defaultdict(lambda: "{}")) if re.search(r"\{[A-Z_]+\}|\{\{", template) else template


if __name__ == "__main__":
    values = defaultdict(set)
    for venv in sys.argv[1:]:
        for name, text in defaults_in(venv):
            values[name].add(" ".join(text.split()))
    rows = (f"{json.dumps(name)}: {json.dumps(sorted(texts))}" for name, texts in sorted(values.items()))
    TABLE.write_text("{\n" + ",\n".join(rows) + "\n}\n")
