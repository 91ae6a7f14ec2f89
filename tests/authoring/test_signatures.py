"""The quick reading of what a callable takes agrees with `inspect.signature`."""

import functools
import inspect
import time

from tradewind.authoring import signatures


def plain(a, b=1, /, c=2, *, d, e=3): ...


def wrapped(function, **attributes):
    wrapper = functools.wraps(function)(lambda *words, **options: None)
    vars(wrapper).update(attributes)
    return wrapper


class Odd:
    def __init__(self, first=1): ...
    def __call__(self, value): ...
    def method(self, a, b=1, *, c): ...
    def starred(*words, key=1): ...
    @classmethod
    def of_class(cls, value): ...

    decorated = wrapped(method)
    partly = functools.partialmethod(method, 1)


def test_odd_callables_and_their_wrappers():
    odd, loop = Odd(), wrapped(plain)
    loop.__wrapped__ = wrapped(loop)
    for each in [
        *(plain, Odd, odd, odd.method, odd.starred, odd.of_class, odd.decorated, odd.partly, Odd.partly, loop),
        *(functools.partial(plain, 1, d=2), functools.cache(plain), time.sleep, wrapped(plain, __wrapped__=3)),
        wrapped(plain, __signature__=inspect.signature(lambda other: None)),
    ]:
        for function in (each, wrapped(each), wrapped(wrapped(each))):
            assert signatures.parameters_of(function) == signatures._inspected(function), each
