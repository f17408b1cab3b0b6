"""Checking a deployed service, which can change although no file did."""

from dataclasses import replace
from urllib.parse import urlsplit

from gate.flows.prepare.suite_pairs import SuitePair
from gate.messages import Request
from gate.providers.apps.settings import AppSettings
from gate.suites.types import Suite

_MEASURED = "The service at --url was measured, whatever changed."


def is_deployed(suite: Suite | None) -> bool:
    return bool(suite and suite.app and suite.app.http and not suite.app.serve)


def with_deployed_head(pair: SuitePair, apps: AppSettings) -> SuitePair:
    """What answers at --url always counts as a new version, so that no loss is taken for drift."""
    head = pair.head
    if not (head.app and head.app.http and is_deployed(head) and apps.url):
        return pair
    app = replace(head.app, http={**head.app.http, "is_head": True})

    def moved(request: Request) -> Request:
        return replace(request, app=app)

    cases = tuple(replace(case, request=moved(case.request)) for case in head.cases)
    marked = replace(head, app=app, cases=cases, request_for=lambda c: moved(head.request_for(c)))
    return replace(pair, head=replace(marked, warnings=(*head.warnings, _MEASURED)))


def why_no_control(pair: SuitePair, apps: AppSettings) -> str:
    if not is_deployed(pair.base):
        return ""
    if not apps.base_url:
        return (
            "No --base-url was given, so drift looks like a loss too. Give it, or keep the "
            "baseline current with `prompt-gate refresh --all --run-apps --url ADDRESS`."
        )
    same = is_deployed(pair.head) and _place(apps.url, pair) == _place(apps.base_url, pair)
    return "--url and --base-url are the same service." if same else ""


def _place(url: str, pair: SuitePair) -> object:
    """An address may end with the suite's `path`, or leave it off."""
    assert pair.head.app and pair.head.app.http
    parts, path = urlsplit(url), pair.head.app.http["path"].partition("?")[0].rstrip("/")
    host = "127.0.0.1" if parts.hostname == "localhost" else parts.hostname
    port = None if parts.port in (80, 443) else parts.port
    return host, port, parts.path.rstrip("/").removesuffix(path), parts.query
