"""The REST client under GitHub's limits and failures."""

import contextlib
import time

import pytest

from gate.github.client import GitHub, GitHubError
from tests.support.github_server import BODY_LIMIT, BOT, PERSONAL, TOKEN, refusal
from tests.support.server import Response


@pytest.fixture
def waits():
    return []


@pytest.fixture
def client(github, waits):
    with contextlib.closing(GitHub(github.env, TOKEN, waits.append)) as opened:
        yield opened


def fail_once(github, response):
    waiting = [response]
    github.intercept = lambda call: waiting.pop() if waiting else None


@pytest.mark.parametrize(
    ("response", "wait"),
    [
        (refusal(403, "Slow down", retry_after=7), 7),
        (refusal(403, "Limit", x_ratelimit_remaining=0, x_ratelimit_reset=1_000_030), 30),
        (refusal(403, "You have exceeded a secondary rate limit"), 60),
        (refusal(429, "Too many requests"), 60),
    ],
)
def test_a_rate_limit_is_waited_out(github, client, waits, monkeypatch, response, wait):
    monkeypatch.setattr(time, "time", lambda: 1_000_000)
    fail_once(github, response)
    client.write_comment(1, None, "Hello")
    assert (waits, github.comment) == ([wait], "Hello")


def test_a_failed_read_is_retried_and_a_failed_post_is_not(github, client):
    fail_once(github, refusal(502, "Bad Gateway"))
    assert client.own_comments(1, "") == []
    fail_once(github, refusal(502, "Bad Gateway"))
    with pytest.raises(GitHubError, match="502"):
        client.write_comment(1, None, "Hello")


def test_an_oversize_comment_is_reported(client):
    with pytest.raises(GitHubError, match="422"):
        client.write_comment(1, None, "x" * (BODY_LIMIT + 1))


def test_a_deleted_comment_is_written_anew(github, client):
    client.write_comment(1, 404, "Hello")
    assert github.comment == "Hello"


def test_the_token_does_not_follow_a_link_to_another_server(github, client, model):
    fail_once(github, Response(200, [], {"link": f'<{model.url}/next?page=1>; rel="next"'}))
    github.add_comment(1, BOT, "Hello")
    assert [comment.body for comment in client.own_comments(1, "")] == ["Hello"]
    assert not model.calls


def test_a_page_that_is_not_json_is_reported(github, client):
    fail_once(github, Response(200, b"<html>Sign in</html>"))
    with pytest.raises(GitHubError, match="GITHUB_API_URL"):
        client.pull(1)


def test_a_persons_login_is_not_guessed_during_an_outage(github, waits):
    github.add_comment(1, "maintainer", "Hello")
    github.intercept = lambda call: refusal(503, "Unavailable") if call.path == "/user" else None
    with (
        contextlib.closing(GitHub(github.env, PERSONAL, waits.append)) as client,
        pytest.raises(GitHubError, match="503"),
    ):
        client.own_comments(1, "")
