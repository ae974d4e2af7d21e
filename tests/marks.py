import pytest


def cases(*quick, slow=()):
    """Cases for `parametrize`. Those in `slow` that are not also `quick` run only with `-m slow`."""

    def marked(case):
        return pytest.param(*(case if isinstance(case, tuple) else [case]), marks=pytest.mark.slow)

    return [*quick, *(marked(case) for case in slow if case not in quick)]
