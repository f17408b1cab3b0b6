"""Which variable of a prompt in code a case's input fills."""

import yaml

CASES = "text,shop,label\nWhere is it?,Acme,A\nIt broke,Acme,B\n"


def init(project, call):
    project.write("a.py", f"def ask(shop, said, brand):\n    {call}")
    project.write("cases.csv", CASES)
    return project.gate("init", "a.py", "--cases", "cases.csv", "--model", "m")


def test_it_is_the_one_in_the_users_message(project):
    call = 'send(system=f"Help {shop}.", messages=[{"role": "user", "content": f"Q: {said}"}])'
    project.write("a.py", f"def ask(shop, said):\n    {call}")
    assert project.gate("init", "a.py", "--model", "m").code == 0
    assert yaml.safe_load(project.read("ask.gate.yaml"))["input_var"] == "said"


def test_a_detail_of_the_system_prompt_is_asked_for(project):
    refused = init(project, 'send(model="m", system=f"Help {shop}. Brand: {brand}")')
    assert "Add a column named brand" in refused.err
