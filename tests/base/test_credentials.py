import pytest

from cully.base.credentials import find_credential, names_a_password

# Put together here, so that no scanner takes this file for a leak.
RANDOM = "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xY" * 3
SECRETS = [
    ("ghp" + "_" + RANDOM[:36], "GitHub"),
    ("github" + "_pat_" + RANDOM[:82], "GitHub"),
    ("glpat" + "-" + RANDOM[:20], "GitLab"),
    ("sk" + "-ant-api03-" + RANDOM, "Anthropic"),
    ("sk" + "-proj-" + RANDOM[:8] + "_-" + RANDOM, "OpenAI"),
    ("sk" + "-" + RANDOM[:48], "OpenAI"),
    ("AKIA" + RANDOM[:16].upper(), "AWS"),
    ("AIza" + RANDOM[:35], "Google"),
    ("xoxb" + "-1234567890-" + RANDOM[:24], "Slack"),
    ("sk" + "_live_" + RANDOM[:24], "Stripe"),
    ("npm" + "_" + RANDOM[:36], "npm"),
    ("pypi" + "-Ag" + RANDOM, "PyPI"),
    ("hf" + "_" + RANDOM[:34], "Hugging Face"),
    ("eyJ" + RANDOM[:17] + ".eyJ" + RANDOM[:30] + "." + RANDOM[:43], "JSON Web Token"),
    ("-----BEGIN " + "OPENSSH PRIVATE KEY-----", "PEM"),
    ("-----BEGIN " + "PGP PRIVATE KEY BLOCK-----", "PEM"),
    ("-----BEGIN CERTIFICATE-----\r\n" + RANDOM, "PEM"),
    ("postgresql://app:" + "hunter2@db.example.invalid/app", "password in a URL"),
    ("redis://:" + "hunter2@cache.example.invalid", "password in a URL"),
    ("https://me@example.invalid:" + "p@ss:word@example.invalid", "password in a URL"),
    ("postgresql://db.example.invalid/app?user=a&password=" + "hunter2", "password in a URL"),
]


@pytest.mark.parametrize("context", ["{}", "Use KEY={} there.", '{{"key": "a\\n{}"}}', "鍵は{}です"])
@pytest.mark.parametrize(("secret", "kind"), SECRETS, ids=[kind for _, kind in SECRETS])
def test_a_credential_is_named_and_never_quoted(secret, kind, context):
    found = find_credential(context.format(secret))
    assert kind in found
    assert secret[-6:] not in found


@pytest.mark.parametrize(
    "text",
    [
        "Fixed in 3f786850e387550fdab836ed7e6dc881de23001b, see sha256:" + "ab12" * 16,
        "The refresh token expires; the password field and the secret are read from the environment.",
        "GitHub tokens start with ghp_ and OpenAI's with sk-",
        "task-list-rendering-for-Version2-of-the-board and sk-learn-compatible-estimators-are-fine",
        "git@github.com:owner/name.git and ssh://git@example.invalid:2222/name",
        "https://example.invalid:8080/@scope/package and http://example.invalid:80?to=a@example.invalid",
        "postgresql://app:${PASSWORD}@db/app, https://user:<password>@host and redis://:***@cache",
        "550e8400-e29b-41d4-a716-446655440000 npm_config_registry hf_hub_download ASIA",
        "A certificate starts with -----BEGIN CERTIFICATE----- and so on.",
    ],
)
def test_ordinary_technical_prose_is_no_credential(text):
    assert find_credential(text) is None


@pytest.mark.parametrize(
    ("text", "named"),
    [
        *(
            (form.format(RANDOM[:11]), True)
            for form in ("PGPASSWORD={}", 'password = "{}"', "the password is {}!")
        ),
        ('{"db_password": "' + RANDOM[:11] + '"}', True),
        *(
            (f"password={value}", False)
            for value in ("$DB_PASS_2", "bcrypt2(secret)", "<your-pass1>", "required")
        ),
        ("The password is hashed with argon2id. password: /run/secrets/db1", False),
    ],
)
def test_a_password_is_known_by_its_name_and_a_value_that_is_no_code(text, named):
    assert names_a_password(text) == named
