"""The same calls without Prompt Gate: speed_rivals.py bare|inspect CASES RUNS CONCURRENCY.

Each imports only its own library, since start-up is part of what is measured.
"""

# mypy: disable-error-code="import-not-found"

import asyncio
import os
import sys

PROMPT = "Answer YES or NO."


def bare(inputs: list[str], runs: int, concurrency: int) -> None:
    from openai import AsyncOpenAI

    async def ask(client: AsyncOpenAI, slots: asyncio.Semaphore, text: str) -> str | None:
        async with slots:
            response = await client.chat.completions.create(
                model="sim-1",
                temperature=0.7,
                messages=[{"role": "system", "content": PROMPT}, {"role": "user", "content": text}],
            )
        return response.choices[0].message.content

    async def ask_all() -> None:
        slots = asyncio.Semaphore(concurrency)
        async with AsyncOpenAI(base_url=os.environ["SIM_BASE_URL"], api_key="none") as client:
            await asyncio.gather(*(ask(client, slots, text) for text in inputs * runs))

    asyncio.run(ask_all())


def inspect(inputs: list[str], runs: int, concurrency: int) -> None:
    import inspect_ai
    from inspect_ai.dataset import Sample
    from inspect_ai.scorer import match
    from inspect_ai.solver import generate, system_message

    task = inspect_ai.Task(
        dataset=[Sample(input=text, target="YES") for text in inputs],
        solver=[system_message(PROMPT), generate()],
        scorer=match(),
        epochs=runs,
    )
    inspect_ai.eval(
        task,
        model="openai-api/sim/sim-1",
        temperature=0.7,
        max_connections=concurrency,
        display="none",
    )


if __name__ == "__main__":
    cases, runs, concurrency = map(int, sys.argv[2:])
    inputs = [f"Case {number} is right with chance 0.9" for number in range(cases)]
    {"bare": bare, "inspect": inspect}[sys.argv[1]](inputs, runs, concurrency)
