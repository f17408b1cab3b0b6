"""Secrets are hidden in replies and errors alike, and ordinary settings are left as they are."""

import json

import pytest

from gate.folder import Folder
from gate.providers.apps.secrets import Secrets
from tests.apps.small_app import MAIN, RUN, release, write_app

AWS = "wJalr/UtnFEMI+K7MDENG"
RANDOM = "9f8c1b2a7d6e5f4a3b2c1d0e"


@pytest.mark.parametrize("leak", ["return", "raise ValueError"])
@pytest.mark.parametrize("source", [".env", "evals/.env.local", "variable"])
def test_a_secret_reaches_no_log_or_report(project, monkeypatch, source, leak):
    write_app(project)
    project.write(".gitignore", ".env*\n")
    release(project)
    if source == "variable":
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", AWS)
        read = "__import__('os').environ['AWS_SECRET_ACCESS_KEY']"
    else:
        project.write(source, f"export SEARCH_API_KEY='{AWS}'  # Ours.\n")
        read = f"open('../{source}').read().split(chr(39))[1]"
    project.write(
        "src/shop/main.py", MAIN.replace("return CODES[text]", f"{leak}('Got ' + {read})")
    )
    checked = project.check(*RUN)
    shown = checked.text + checked.comment + json.dumps(checked.report)
    assert checked.code == 1 and "Got ***" in shown and AWS not in shown


def secrets_of(project, lines):
    project.write("app.py", "")
    project.write(".env", lines)
    return Secrets({}, Folder(project.root))


@pytest.mark.parametrize(
    ("line", "secret"),
    [
        ("DB_PASSWORD=correcthorse # The admin's.", "correcthorse"),
        ('DB_PASSWORD = "two words #1"\r', "two words #1"),
        ("slack_token=xoxb-some-words", "xoxb-some-words"),
        ("STRIPE_KEY=rk_live_51Hx", "rk_live_51Hx"),
        (f"PINECONE={RANDOM}", RANDOM),
        ("DATABASE_URL=postgres://app:hunter2hunter2@db/shop", "hunter2hunter2"),
        ("STORE=Account=shop;AccountKey=c2VjcmV0Cg==;", "c2VjcmV0Cg=="),
        (f'PRIVATE_KEY="-----BEGIN-----\n{RANDOM}\n-----END-----"', RANDOM),
        ("APP_SECRET='päss\"wort'", 'päss"wort'),
    ],
)
def test_secret_values_are_hidden(project, line, secret):
    secrets = secrets_of(project, f"A=1\n{line}\nB=2\n")
    for hide in (secrets.hide, secrets.hide_in_errors):
        assert hide(f"a {secret} b") == "a *** b"
        assert hide(json.dumps([secret])) == '["***"]'


@pytest.mark.parametrize(
    "line",
    [
        "MAX_TOKENS=100",
        "MAX_TOKENS=100000000",
        "TOKENIZERS_PARALLELISM=false",
        "TOKENIZER=bert-base-uncased",
        "EOS_TOKEN=<|endoftext|>",
        "SORT_KEY=created_at",
        "TOKEN_URL=https://example.com/oauth2/token",
        "SSH_KEY_PATH=/etc/keys/id_ed25519",
        "POSTGRES_PASSWORD=password",
        "MODEL=claude-sonnet-4-20250514",
        "COMPANY=Acme Industries",
    ],
)
def test_ordinary_values_stay_in_replies(project, line):
    assert secrets_of(project, line).hide(line) == line
