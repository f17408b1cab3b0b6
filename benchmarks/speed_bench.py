"""Timing whole processes against the simulated model, in scratch projects."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import astuple, dataclass, field
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

from benchmarks.speed_rivals import PROMPT

HERE = Path(__file__).parent
GATE = (sys.executable, "-P", "-m", "gate")
ACCURACIES = (1, 1, 1, 1, 0.99, 0.97, 0.9, 0.7, 0.5, 0.02)
_MAXRSS_PER_MIB = 2**20 if sys.platform == "darwin" else 2**10


@dataclass(frozen=True)
class Job:
    folder: Path
    command: Sequence[object]
    env: Mapping[str, str] = field(default_factory=dict)
    exit_code: int = 0


@dataclass(frozen=True)
class Timing:
    seconds: float
    mib: float
    calls: float
    in_flight: float
    """The mean number of calls that the model was working on, from the first to the last."""


class Bench:
    def __init__(self, scratch: Path, port: int, repeats: int) -> None:
        self._scratch = scratch
        self._port = port
        self._repeats = repeats
        self._env = os.environ | {
            "SIM_BASE_URL": f"http://127.0.0.1:{port}/v1",
            "SIM_API_KEY": "none",
            "SIM_MAX_N": "",
            "PROMPT_GATE_STATE_DIR": str(scratch / "state"),
            "XDG_DATA_HOME": str(scratch / "data"),
            "GIT_CONFIG_GLOBAL": os.devnull,
            # With no bytecode cache, whoever imports more would be timed on compiling it.
            "PYTHONDONTWRITEBYTECODE": "",
            "PYTHONPYCACHEPREFIX": str(scratch / "bytecode"),
        }

    def project(self, *, cases: int, suites: int = 1) -> Path:
        """A repository whose main has these suites, one prompt.md, and their baselines."""
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        (folder / "prompt.md").write_text(PROMPT)
        inputs = (f"Case {n} is right with chance {ACCURACIES[n % 10]}" for n in range(cases))
        rows = "".join(
            f"  - {{id: C{n}, input: {text}, expect: 'YES'}}\n" for n, text in enumerate(inputs)
        )
        for number in range(suites):
            (folder / f"suite-{number}.gate.yaml").write_text(
                "provider: sim\nmodel: sim-1\ntemperature: 0.7\nprompt: prompt.md\n"
                f"answer: {{labels: ['YES', 'NO']}}\ncases:\n{rows}"
            )
        git = ("git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@localhost")
        self._once(Job(folder, (*git, "init", "--initial-branch=main")))
        self._once(Job(folder, (*GATE, "refresh", "--concurrency", 32), {"SIM_MAX_N": "40"}))
        self._once(Job(folder, (*git, "add", ".")))
        self._once(Job(folder, (*git, "commit", "-m", "Start")))
        return folder

    def measure(self, *jobs: Job) -> list[Timing]:
        """Medians after a warm-up. Jobs take turns, so that a busy spell weighs on all alike."""
        rounds = [[astuple(self._once(job)) for job in jobs] for _ in range(1 + self._repeats)]
        by_job = zip(*rounds[1:], strict=True)
        return [Timing(*map(median, zip(*timings, strict=True))) for timings in by_job]

    def _once(self, job: Job) -> Timing:
        command, log = list(map(str, job.command)), self._scratch / "output.txt"
        with log.open("w") as output:
            started = time.perf_counter()
            process = subprocess.Popen(
                command, cwd=job.folder, env={**self._env, **job.env}, stdout=output, stderr=output
            )
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != job.exit_code:
            sys.exit(f"{' '.join(command)} exited {process.returncode}:\n{log.read_text()[-3000:]}")
        with closing(HTTPConnection("127.0.0.1", self._port)) as connection:
            connection.request("GET", "/")
            traffic = json.load(connection.getresponse())
        return Timing(seconds, usage.ru_maxrss / _MAXRSS_PER_MIB, **traffic)


@contextmanager
def open_bench(repeats: int) -> Iterator[Bench]:
    command = [sys.executable, str(HERE / "speed_model.py")]
    with (
        tempfile.TemporaryDirectory() as scratch,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as model,
    ):
        assert model.stdout
        yield Bench(Path(scratch), int(model.stdout.readline()), repeats)
