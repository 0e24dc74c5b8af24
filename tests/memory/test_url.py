import pytest

from cully.memory.database import Unavailable
from cully.memory.store import Store
from tests.support.postgres import PASSWORD


def projects(sandbox, url):
    with Store(sandbox.cully_home, url) as store:
        return store.projects()


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        *(("?", f"?connect_timeout={value}&", "connect_timeout") for value in ("5s", "2,5", "inf", "nan")),
        *(("?", f"?port={value}&", "port") for value in ("abc", "99999", "-1")),
        *(("?host=", f"?host={value},", "host name") for value in ("a..b", "a" * 70)),
        ("?", "?schema=public&", "the option schema"),
        ("?", "?sslmode=yes&", "sslmode"),
        ("?", "?user=%ff&", "not a valid"),
        ("?", "?password=a&dummy=password&", "not a valid"),
        (PASSWORD, "dummy/password", "%2F"),
        (PASSWORD, "123/dummy", "%2F"),
        (PASSWORD, "dummy%zz", "not a valid"),
        ("postgresql:", "jdbc:postgresql:", "must start with"),
    ],
)
def test_a_bad_value_is_named_and_no_part_of_the_password_is(sandbox, postgres, right, wrong, cause):
    with pytest.raises(Unavailable) as refusal:
        projects(sandbox, postgres.url().replace(right, wrong))
    said = f"{refusal.value.message} {refusal.value.next_step}"
    assert cause in said
    assert "CULLY_MEMORY_URL" in said
    assert "dummy" not in said


@pytest.mark.parametrize(
    ("right", "other"),
    [
        *(("postgresql:", scheme) for scheme in ("postgres:", "PostgreSQL:", "postgresql+psycopg2:")),
        *(("?", f"?connect_timeout={value}&") for value in ("2.5", "", "%205")),
        ("postgresql:", "\u200bpostgresql:"),
    ],
)
def test_another_spelling_of_the_url_connects(sandbox, postgres, right, other):
    assert projects(sandbox, postgres.emptied().replace(right, other)) == {}
