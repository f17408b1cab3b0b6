"""The cause of a service's loss: variants are served here, and never sent to an address."""

from tests.apps.small_app import BROKEN_RULES, RULES, RUN
from tests.apps.small_service import SERVER
from tests.apps.test_blame import places, repair, why_not
from tests.apps.test_services import deployed, live, pids, preview, served  # noqa: F401

# ruff: noqa: F811


def test_variants_are_served_though_some_do_not_start_or_answer_500(served, live):
    server = SERVER.replace("import CODES", "import TABLE").replace("CODES.get", "TABLE.get")
    served.write("src/server.py", f"# A shop.{server}")
    served.write("src/rules.py", BROKEN_RULES.replace("CODES", "TABLE"))
    checked = repair(served, "--timeout", 12, "--url", live.url, "--base-url", live.url)
    assert places(checked) == [("src/rules.py", 1, 1), *(("src/server.py", n, n) for n in (4, 9))]
    assert not live.calls


def test_a_deployed_service_is_not_searched(deployed, live, preview):
    preview.answer = lambda body: "DR-101"
    deployed.write("src/rules.py", f"# Codes.\n{BROKEN_RULES}")
    addresses = "--url", preview.url, "--base-url", live.url
    calls = deployed.check(*RUN, *addresses, "--no-blame").report["calls"]
    assert "A deployed service cannot be tried" in why_not(deployed, *addresses)
    assert len(live.calls) + len(preview.calls) == 2 * calls
    deployed.write("src/rules.py", RULES)
    assert "A deployed service cannot be tried" in why_not(deployed, *addresses[:2])
