# SPDX-License-Identifier: BSD-3-Clause

"""The host's end of agent.c: programs and sockets in the guest."""

import collections
import contextlib
import enum
import json
import os
import re
import signal
import socket
import struct
import threading
from typing import Any, Callable, TypeVar

from .kernel import RigError

HEADER = struct.Struct("<IIiI")
MAX_PAYLOAD = 128 << 10
PATIENCE = 120.0

T = TypeVar("T")


class Frame(enum.IntEnum):
    RUN = 0
    CONNECT = 1
    INPUT = 2
    CLOSE_INPUT = 3
    SIGNAL = 4
    STARTED = 5
    OUTPUT = 6
    ERRORS = 7
    ENDED = 8


class Agent:
    """Sends frames to the guest; a thread hands those that come back to their channels."""

    def __init__(self, port: socket.socket) -> None:
        self.port = port
        self.changed = threading.Condition()
        self.sending = threading.Lock()
        self.channels: dict[int, Channel] = {}
        self.last_id = 0
        self.up = False
        self.gone = False
        threading.Thread(target=self.receive, daemon=True).start()

    def receive(self) -> None:
        with contextlib.suppress(OSError), self.port.makefile("rb") as stream:
            while len(header := stream.read(HEADER.size)) == HEADER.size:
                number, kind, value, length = HEADER.unpack(header)
                payload = stream.read(length)
                with self.changed:
                    self.up = True
                    if number in self.channels:
                        self.channels[number].take(Frame(kind), value, payload)
                    if kind == Frame.ENDED:
                        self.channels.pop(number, None)
                    self.changed.notify_all()
        with self.changed:
            self.gone = True
            self.changed.notify_all()

    def send(self, number: int, kind: Frame, value: int = 0, payload: bytes = b"") -> None:
        if len(payload) > MAX_PAYLOAD:
            raise RigError(f"a command or a packet has at most {MAX_PAYLOAD} bytes")
        try:
            with self.sending:
                self.port.sendall(HEADER.pack(number, kind, value, len(payload)) + payload)
        except OSError as error:
            raise RigError("the guest has stopped") from error

    def wait(self, probe: Callable[[], T], timeout: float | None, what: Callable[[], str]) -> T:
        """Returns the first true value of the probe."""
        with self.changed:
            self.changed.wait_for(lambda: probe() or self.gone, timeout)
            if value := probe():
                return value
            cause = "the guest stopped" if self.gone else f"{timeout} s went by"
            raise RigError(f"{cause} while waiting for {what()}")


class Channel:
    def __init__(self, agent: Agent, kind: Frame, name: str) -> None:
        self.agent, self.name = agent, name
        self.pid: int | None = None
        self.status: int | None = None
        with agent.changed:
            self.number = agent.last_id = agent.last_id + 1
            agent.channels[self.number] = self
        agent.send(self.number, kind, payload=os.fsencode(name))
        agent.wait(lambda: self.pid is not None or self.status is not None, PATIENCE, lambda: name)
        if self.pid is None:
            raise OSError(self.status, os.strerror(self.status or 0), name)

    def take(self, kind: Frame, value: int, payload: bytes) -> None:
        if kind == Frame.STARTED:
            self.pid = value
        elif kind == Frame.ENDED:
            self.status = value
        else:
            self.take_output(kind, payload)

    def take_output(self, kind: Frame, payload: bytes) -> None:
        raise NotImplementedError

    def kill(self, number: int = signal.SIGKILL) -> None:
        """Signals a program and all of its process group, or closes a socket."""
        self.agent.send(self.number, Frame.SIGNAL, number)


class Process(Channel):
    """A shell command. Its status is None while it runs, and 128 + N after signal N."""

    def __init__(self, agent: Agent, command: str,
                 sink: Callable[[Frame, bytes], None] | None = None) -> None:
        self.sink = sink
        self.streams = {Frame.OUTPUT: bytearray(), Frame.ERRORS: bytearray()}
        self.both = bytearray()
        self.matched = 0
        super().__init__(agent, Frame.RUN, command)

    def take_output(self, kind: Frame, payload: bytes) -> None:
        if self.sink is not None:
            self.sink(kind, payload)
        else:
            self.streams[kind] += payload
            self.both += payload

    @property
    def output(self) -> str:
        """Both streams so far, as they came."""
        return self.both.decode(errors="replace")

    @property
    def stdout(self) -> str:
        return self.streams[Frame.OUTPUT].decode(errors="replace")

    @property
    def stderr(self) -> str:
        return self.streams[Frame.ERRORS].decode(errors="replace")

    def write(self, data: str | bytes) -> None:
        raw = data.encode() if isinstance(data, str) else data
        for start in range(0, len(raw), MAX_PAYLOAD):
            self.agent.send(self.number, Frame.INPUT, payload=raw[start:start + MAX_PAYLOAD])

    def close_input(self) -> None:
        self.agent.send(self.number, Frame.CLOSE_INPUT)

    def describe(self) -> str:
        return f"`{self.name}`, which printed:\n{self.output[-4000:]}"

    def expect(self, pattern: str, timeout: float = PATIENCE) -> re.Match[str]:
        """Waits for the pattern in what follows the last match; `.string` is that text."""
        def search() -> re.Match[str] | None:
            return re.search(pattern, self.output[self.matched:])

        self.agent.wait(lambda: search() or self.status is not None, timeout,
                        lambda: f"{pattern!r} from {self.describe()}")
        match = search()
        if match is None:
            raise RigError(f"status {self.status} and no {pattern!r} from {self.describe()}")
        self.matched += match.end()
        return match

    def wait(self, timeout: float | None = PATIENCE) -> int:
        self.agent.wait(lambda: self.status is not None, timeout,
                        lambda: f"the end of {self.describe()}")
        return self.status or 0


class Socket(Channel):
    """A connection to a SEQPACKET Unix socket."""

    def __init__(self, agent: Agent, path: str) -> None:
        self.packets: collections.deque[bytes] = collections.deque()
        super().__init__(agent, Frame.CONNECT, path)

    def take_output(self, kind: Frame, payload: bytes) -> None:
        self.packets.append(payload)

    def send(self, packet: bytes) -> None:
        self.agent.send(self.number, Frame.INPUT, payload=packet)

    def recv(self, timeout: float = PATIENCE) -> bytes:
        """The next packet; empty once the peer has closed."""
        self.agent.wait(lambda: self.packets or self.status is not None, timeout,
                        lambda: f"a packet from {self.name}")
        return self.packets.popleft() if self.packets else b""

    def close(self) -> None:
        self.kill()


class Telemetry(Socket):
    """A client of DPDK's telemetry: `client("/ethdev/xstats,0")` is that command's value."""

    def __init__(self, agent: Agent, path: str) -> None:
        super().__init__(agent, path)
        self.greeting = json.loads(self.recv())

    def __call__(self, command: str) -> Any:
        self.send(command.encode())
        return json.loads(self.recv())[command.partition(",")[0]]
