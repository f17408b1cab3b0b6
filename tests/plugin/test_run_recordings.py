"""A file made by `prompt-gate run --record` serves plumbing tests too."""

from tests.support.project import run_gate

SUITE = """\
provider: sim
model: m-1
temperature: 0.7
params: {top_p: 1}
prompt: prompt.md
answer: {labels: ["yes", "no"]}
cases: [{input: hello}]
"""


def test_a_recording_from_the_command_is_replayed(project, pytester, model):
    (pytester.path / "greeting.gate.yaml").write_text(SUITE)
    (pytester.path / "prompt.md").write_text("Answer.")
    answers = iter(["yes", "no"])
    model.answer = lambda body: next(answers)
    assert run_gate(pytester.path, "run", "--runs", 2, "--record", "replies.jsonl").code == 0
    model.calls.clear()
    result = project("""
        MESSAGES = [{"role": "system", "content": "Answer."}, {"role": "user", "content": "hello"}]

        @pytest.mark.plumbing(recording="replies.jsonl")
        def test_recorded(gate_client):
            same = {"messages": MESSAGES, "temperature": 0.7, "top_p": 1}
            assert [ask(gate_client, **same) for _ in range(2)] == ["yes", "no"]

        @pytest.mark.plumbing(recording="replies.jsonl")
        def test_not_recorded(gate_client):
            ask(gate_client, "goodbye")
    """)
    result.assert_outcomes(passed=1, errors=1)
    assert model.calls == []
