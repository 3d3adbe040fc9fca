"""Reading a pipe in pieces as large as its writer allows.

A pipe holds little, often 64 KB, so its writer waits whenever the reader is busy. A thread that
keeps emptying it lets the next read take all that was written in the meantime.
"""

import io
import os
import stat
import threading
from contextlib import suppress
from typing import IO, cast

_READ_BYTES = 1 << 16
_WAKE_SECONDS = 0.1  # on Windows, Ctrl-C does not end a wait


def drained(stream: IO[bytes], room: int) -> IO[bytes]:
    """An unread stream, of which about `room` bytes are read ahead if it is a pipe or a socket."""
    with suppress(OSError):  # it has no descriptor
        mode = os.fstat(stream.fileno()).st_mode
        if stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode):
            return cast(IO[bytes], _Drained(os.dup(stream.fileno()), room))
    return stream


class _Drained(io.RawIOBase):
    """Its thread reads a descriptor of its own, as a read that waits locks the stream's buffer.

    That lock would hold up closing the stream, and Python aborts at exit if it is held.
    """

    def __init__(self, descriptor: int, room: int) -> None:
        self._arrived, self._room = bytearray(), room
        self._ended = False
        self._error: OSError | None = None
        self._change = threading.Condition()
        threading.Thread(target=self._drain, args=[descriptor], daemon=True).start()

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        """What has arrived, up to `size`. It waits only if nothing has."""
        if size < 0:
            return self.readall()
        with self._change:
            while not (self._arrived or self._ended):
                self._change.wait(_WAKE_SECONDS)
            if self._error and not self._arrived:
                raise self._error
            piece = bytes(self._arrived[:size])
            del self._arrived[:size]
            self._change.notify()
        return piece

    def close(self) -> None:
        """The thread ends too, once any read that it has begun returns."""
        with self._change:
            super().close()
            self._change.notify()

    def _drain(self, descriptor: int) -> None:
        try:
            while not self.closed and (piece := os.read(descriptor, _READ_BYTES)):
                with self._change:
                    self._arrived += piece
                    self._change.notify()
                    self._change.wait_for(lambda: len(self._arrived) < self._room or self.closed)
        except OSError as error:
            self._error = error
        finally:
            with self._change:
                self._ended = True
                self._change.notify()
            os.close(descriptor)
