from tests.support.browsers import any_browser, tab  # noqa: F401
