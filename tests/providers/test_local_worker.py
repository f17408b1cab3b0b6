"""The thread that the local models run on."""

import asyncio
import threading

import pytest

from gate.providers.local.worker import Worker


@pytest.fixture
def worker():
    worker = Worker()
    yield worker
    worker.close()


def test_jobs_share_one_thread_that_does_not_hold_up_exit(worker):
    async def threads():
        jobs = [worker.run(lambda _: threading.current_thread()) for _ in range(5)]
        return set(await asyncio.gather(*jobs))

    (thread,) = asyncio.run(threads())
    assert thread.daemon


def test_a_failure_reaches_the_caller_and_spares_the_worker(worker):
    with pytest.raises(ZeroDivisionError):
        asyncio.run(worker.run(lambda _: 1 / 0))
    assert asyncio.run(worker.run(lambda _: 1)) == 1


def test_cancelling_tells_the_running_job_and_drops_the_queued_one(worker):
    started, seen = threading.Event(), []

    def slow(cancelled):
        started.set()
        seen.append(cancelled.wait(10))

    async def interrupt():
        running = asyncio.create_task(worker.run(slow))
        queued = asyncio.create_task(worker.run(seen.append))
        await asyncio.to_thread(started.wait)
        queued.cancel()
        running.cancel()
        await worker.run(lambda _: None)

    asyncio.run(interrupt())
    assert seen == [True]
