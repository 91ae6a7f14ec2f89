"""Which callbacks are seen to push an XCom."""

import functools
import json
import logging
import sys

import pytest

from tradewind.authoring.callback_code import names_a_push
from tradewind.authoring.notifiers import BaseNotifier

THIS_MODULE = sys.modules[__name__]


def pushes(context, key="k"):
    context["ti"].xcom_push(key, 1)


def wrapped(function):
    return lambda context: function(context)


class Pushing(BaseNotifier):
    def notify(self, context):
        pushes(context)


class Quiet(BaseNotifier):
    def notify(self, context):
        logging.info(json.dumps(context["ti"].xcom_pull()))


def recurses(context):
    recurses(context)


@pytest.mark.parametrize(
    "callback",
    [
        pushes,
        lambda context: [pushes(context, key) for key in "ab"],
        lambda context: THIS_MODULE.pushes(context),
        functools.partial(pushes, key="other"),
        wrapped(pushes),
        Pushing(),
        Pushing().notify,
    ],
)
def test_a_push_is_found(callback):
    assert names_a_push([print, callback])


@pytest.mark.parametrize("callback", [print, Quiet(), wrapped(print), recurses, "no function"])
def test_other_callbacks_hold_up_nothing(callback):
    assert not names_a_push([callback])
