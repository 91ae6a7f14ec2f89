from collections import namedtuple

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jinja2 import TemplateError
from jinja2.exceptions import SecurityError

from tests.authoring.harness import instance_of, run_of
from tradewind import BaseOperator, Param, literal
from tradewind.authoring.dag import DAG
from tradewind.authoring.exceptions import ParamValidationError
from tradewind.authoring.execution import render_task


class Query(BaseOperator):
    template_fields = ("sql",)
    template_ext = (".sql",)

    def __init__(self, sql=None, **kwargs):
        super().__init__(task_id="q", **kwargs)
        self.sql = sql


def rendered(value, operator=Query, **dag_arguments):
    task = operator(sql=value, dag=DAG("d", **dag_arguments))
    run = run_of(task.dag)
    return render_task(task, run, instance_of(run, "q"))["sql"]


def test_containers_keep_their_kind_and_their_keys():
    pair = namedtuple("pair", "a b")
    value = {"{{ ds }}": [("{{ 1 }}", 5, None), {"{{ 2 }}"}, pair("{{ 3 }}", 4), literal("{{ ds }}.sql")]}
    result = rendered(value)
    assert result == {"{{ ds }}": [("1", 5, None), {"2"}, ("3", 4), "{{ ds }}.sql"]}
    assert result["{{ ds }}"][2].a == "3"


def test_objects_with_template_fields_are_rendered_even_in_a_loop():
    class Target:
        template_fields = ("path", "other")

    target = Target()
    target.path, target.other = "out/{{ ds }}", target
    assert rendered(target).path == "out/2024-03-01"


def test_a_function_gives_the_fields_value():
    assert rendered(lambda context, jinja_env: context["ds"]) == "2024-03-01"


def test_files_macros_and_filters(tmp_path):
    arguments = {
        "template_searchpath": tmp_path,
        "user_defined_macros": {"row_limit": 100, "ds": "the context wins"},
        "user_defined_filters": {"quoted": repr},
    }
    with pytest.raises(TemplateError, match="end it with a space"):
        rendered("absent.sql", **arguments)
    (tmp_path / "daily.sql").write_text("select {{ ds | quoted }} limit {{ row_limit }}\n")
    assert rendered(["daily.sql"], **arguments) == ["select '2024-03-01' limit 100"]


def test_a_file_may_include_another(tmp_path, runtime):
    (tmp_path / "daily.sql").write_text("select 1 {% include 'where.sql' %}\n")
    (tmp_path / "where.sql").write_text("where day = {{ ds }}\n")
    assert rendered("daily.sql", template_searchpath=[tmp_path]) == "select 1 where day = 2024-03-01"


def test_prepare_template_sees_the_files_text(tmp_path):
    class Prefixed(Query):
        def prepare_template(self):
            self.sql = f"explain {self.sql}"

    (tmp_path / "daily.sql").write_text("select {{ 1 }}\n")
    assert rendered("daily.sql", Prefixed, template_searchpath=str(tmp_path)) == "explain select 1"


def test_native_rendering():
    templates = ["{{ params.tables }}", "{{ ds_nodash }}", "top {{ 5 }}", "12", "{{ none }}"]
    values = rendered(templates, params={"tables": ["a"]}, render_template_as_native_obj=True)
    assert values == [["a"], 20240301, "top 5", 12, None]


def test_jinja_options_reach_text_without_the_usual_markers():
    options = {"variable_start_string": "<<", "variable_end_string": ">>", "keep_trailing_newline": True}
    assert rendered("<< ds >> {{ ds }}\n", jinja_environment_kwargs=options) == "2024-03-01 {{ ds }}\n"


@pytest.mark.parametrize("native", [False, True])
def test_templates_are_sandboxed(native):
    with pytest.raises(SecurityError):
        rendered("{{ ds.__class__.__mro__ }}", render_template_as_native_obj=native)


PIECES = [
    "{{ ds }}",
    "{{run_id}}",
    "{{ ti }}",
    "{{ ts }}",
    "{",
    "}",
    "%",
    "#",
    "\n",
    "\r",
    " ",
    "a",
    "1",
    "\x0c",
    "\x85",
]


@settings(deadline=None, max_examples=500, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=6).map("".join), st.booleans())
def test_the_shortcuts_agree_with_jinja(text, native):
    task = Query(dag=DAG("d", render_template_as_native_obj=native))

    def attempt(environment):
        try:
            return repr(task.render_template(text, {"ds": "2024-03-01", "run_id": "x\n", "ti": 5}, environment))
        except (TemplateError, TypeError) as error:
            return type(error)

    assert attempt(None) == attempt(task.get_template_env())


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "integer", "minimum": 1, "maximum": 5, "title": "Limit"},
        {"type": ["null", "string"], "minLength": 1, "maxLength": 3},
        {"type": "number"},
        {"type": "boolean"},
        {"type": "array", "items": {"type": "string"}},
        {"type": "string", "format": "date"},
        {"enum": [1, "a"]},
    ],
)
@pytest.mark.parametrize("value", [None, True, 0, 1, 1.0, 6, "", "a", "2024-01-31", [], [1], {}])
def test_params_are_judged_as_jsonschema_does(schema, value):
    if jsonschema.Draft202012Validator(schema, format_checker=jsonschema.FormatChecker()).is_valid(value):
        assert Param(**schema).resolve(value) == value
    else:
        with pytest.raises(ParamValidationError):
            Param(**schema).resolve(value)
