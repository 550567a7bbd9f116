"""Stops a solver at its next checkpoint after a signal or the time limit.

If the solver reaches no checkpoint within the grace period, a watchdog thread interrupts it.

A signal also saves the latest snapshot at once, on the watchdog thread. SIGKILL can follow before
the solver reaches a checkpoint: Open MPI's launcher sends it about 0.25 s after SIGTERM.
"""

import contextlib
import math
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator
from types import FrameType

from bhnqs.errors import StorageError

_TIME_LIMIT_SIGNAL = signal.SIGALRM  # the signal number that is reported for the time limit
_STOP_SIGNALS = (
    signal.SIGINT,
    signal.SIGTERM,
    signal.SIGHUP,
    signal.SIGUSR1,
    signal.SIGUSR2,
    signal.SIGXCPU,
)
_GRACE_PERIOD_SECONDS = 1.2
_DEBOUNCE_SECONDS = 0.05  # a launcher can deliver one Ctrl-C twice within this interval
_POLL_INTERVAL_SECONDS = 0.05


class Stopped(Exception):
    """A signal or the time limit ended the calculation."""

    def __init__(self, signal_number: int) -> None:
        super().__init__(signal_number)
        self.signal_number = signal_number
        self.status = 128 + signal_number

    def __str__(self) -> str:
        if self.signal_number == _TIME_LIMIT_SIGNAL:
            return "Stopped at the time limit."
        return f"Stopped by {signal.Signals(self.signal_number).name}."


class StopController:
    def __init__(self, time_limit: float | None = None) -> None:
        self._deadline = time.monotonic() + (time_limit or math.inf)
        self.signal = 0
        self._signal_time = math.inf
        self._is_forcing_interrupt = False
        self._deferral_depth = 0
        self._save_callback: Callable[[], None] | None = None

    @property
    def requested_signal(self) -> int:
        """The number of the signal that requested a stop, or 0."""
        return self.signal or (_TIME_LIMIT_SIGNAL if time.monotonic() >= self._deadline else 0)

    @contextlib.contextmanager
    def defer_interrupts(self) -> Iterator[None]:
        """Within the context, the watchdog does not interrupt the solver; a second Ctrl-C does."""
        self._deferral_depth += 1
        try:
            yield
        finally:
            self._deferral_depth -= 1

    @contextlib.contextmanager
    def save_on_signal(self, save: Callable[[], None]) -> Iterator[None]:
        """Within the context, call `save` on the watchdog thread when a signal arrives."""
        previous_callback, self._save_callback = self._save_callback, save
        try:
            yield
        finally:
            self._save_callback = previous_callback

    @contextlib.contextmanager
    def handle_signals(self) -> Iterator[None]:
        """Install the signal handlers within the context. Only the main thread can do so."""
        if threading.current_thread() is not threading.main_thread():
            yield
            return
        self._save_callback = None  # a forked worker must not save its parent's job
        handled_signals = set(_STOP_SIGNALS)
        if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:  # nohup
            handled_signals.remove(signal.SIGHUP)
        previous_handlers = {
            number: signal.signal(number, self._handle_signal) for number in handled_signals
        }
        finished = threading.Event()
        with _open_signal_sockets() as (receiver, sender):
            watchdog = threading.Thread(
                target=self._run_watchdog, args=(finished, receiver, handled_signals), daemon=True
            )
            watchdog.start()
            try:
                yield
            finally:
                self._deferral_depth += 1  # permanently disables the forced interrupt
                finished.set()
                sender.send(b"\0")  # wakes the watchdog
                watchdog.join()
                for number, handler in previous_handlers.items():
                    signal.signal(number, signal.SIG_DFL if handler is None else handler)

    def _handle_signal(self, number: int, _: FrameType | None) -> None:
        if self._is_forcing_interrupt and number == signal.SIGUSR1:
            if not self._deferral_depth:
                raise Stopped(self.requested_signal)
        elif not self.signal:
            self.signal, self._signal_time = number, time.monotonic()
        elif number == signal.SIGINT and time.monotonic() > self._signal_time + _DEBOUNCE_SECONDS:
            raise KeyboardInterrupt

    def _run_watchdog(
        self, finished: threading.Event, receiver: socket.socket, handled_signals: set[int]
    ) -> None:
        while not finished.is_set():
            # After a StorageError, the main thread repeats the write and reports the error.
            with contextlib.suppress(TimeoutError, StorageError):
                received_signals = handled_signals.intersection(receiver.recv(64))
                if received_signals and (save := self._save_callback):
                    save()
            # The core polls Python's signal handlers, so the handler's exception interrupts it.
            interrupt_time = min(self._signal_time, self._deadline) + _GRACE_PERIOD_SECONDS
            if time.monotonic() > interrupt_time and not self._deferral_depth:
                self._is_forcing_interrupt = True
                signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGUSR1)
                finished.wait(_GRACE_PERIOD_SECONDS)  # lets the main thread unwind its stack


@contextlib.contextmanager
def _open_signal_sockets() -> Iterator[tuple[socket.socket, socket.socket]]:
    """Yield a socket pair whose first socket receives the number of each signal as one byte.

    The byte arrives even while the main thread is in a call that delays Python's signal handlers,
    such as an MPI collective.
    """
    receiver, sender = socket.socketpair()
    with receiver, sender:
        receiver.settimeout(_POLL_INTERVAL_SECONDS)
        sender.setblocking(False)
        previous_descriptor = signal.set_wakeup_fd(sender.fileno(), warn_on_full_buffer=False)
        try:
            yield receiver, sender
        finally:
            signal.set_wakeup_fd(previous_descriptor)
