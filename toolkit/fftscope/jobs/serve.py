"""The worker's side: run each job that arrives, and exit as soon as the parent has gone."""

import faulthandler
import os
import pickle
import queue
import threading
import traceback
from typing import IO, Any

from fftscope.core.errors import FftscopeError
from fftscope.jobs import channel
from fftscope.jobs.job import Job


class _HostedJob(Job):
    """The worker's end of the caller's job."""

    def __init__(self, replies: IO[bytes]) -> None:
        self._replies, self.cancel = replies, None  # the caller cancels by ending this process

    def report(self, activity: str, so_far: Any = None) -> None:
        channel.send(self._replies, (channel.MESSAGE, (activity, so_far), False))


def serve() -> None:
    faulthandler.enable()
    requests = os.fdopen(os.dup(0), "rb", buffering=0)
    replies = os.fdopen(os.dup(1), "wb", buffering=0)
    # Libraries print, and must not do so into the replies.
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    jobs: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, jobs), daemon=True).start()
    while True:
        request, job = jobs.get(), _HostedJob(replies)
        try:
            work, arguments = pickle.loads(request)
            channel.send(replies, (channel.RETURNED, work(job, *arguments), job.retires_worker))
        except FftscopeError as error:
            channel.send(replies, (channel.RAISED, error, job.retires_worker))
        except Exception as error:
            traceback.print_exc()
            channel.send(replies, (channel.BROKE, f"{type(error).__name__}: {error}", True))


def _listen(requests: IO[bytes], jobs: queue.SimpleQueue[bytes]) -> None:
    while request := channel.receive(requests):
        jobs.put(request)
    os._exit(0)  # even in mid-job: an orphan would hold the card
