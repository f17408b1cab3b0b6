"""Settings that `init --logs` copies into a suite are cleaned as the prompt is."""

from tests.logs.support import Made, chat


def test_a_key_in_a_schema_is_replaced_and_numbers_are_kept(project):
    key = "sk-" + "a1B2" * 10
    schema = {"name": "r", "schema": {"type": "object", "description": f"Signed with {key}"}}
    shape = {"type": "json_schema", "json_schema": schema}
    body = {"response_format": shape, "max_completion_tokens": 100000}
    made = Made(project, [chat(n, reply="{}", **body) for n in range(9)])
    written = project.read(made.path)
    assert ("Signed with" in written, key in written) == (True, False)
    assert made.keys["params"]["max_completion_tokens"] == 100000
    assert "in the prompt or its settings" in made.out
