"""Threads, MPI ranks, checkpoints, signals, progress and files. No physics is implemented here."""

from bhnqs.runtime.communicator import Communicator
from bhnqs.runtime.job import Job
from bhnqs.runtime.memory import check_memory
from bhnqs.runtime.stopping import Stopped
from bhnqs.runtime.threads import get_default_thread_count, resolve_thread_count
from bhnqs.runtime.tree import Tree

__all__ = [
    "Communicator",
    "Job",
    "Stopped",
    "Tree",
    "check_memory",
    "get_default_thread_count",
    "resolve_thread_count",
]
