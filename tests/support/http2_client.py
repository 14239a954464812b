"""An HTTP/2 client that sends the frames it is told to, and otherwise acts as client.Client does.

It works on frames, as the h2 package will neither misbehave nor read on after a GOAWAY.
"""

import collections
import contextlib
import enum
import ssl
from dataclasses import dataclass, field

import hpack
from client import Client, Reply, to_bytes
from hyperframe import frame as frames

PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
FIRST_WINDOW = 65535
WIDE_WINDOW = 1 << 30
PAYLOAD = 16384
ANY_STREAM = 2**31 - 1

Error = enum.IntEnum("Error", "NONE PROTOCOL INTERNAL FLOW_CONTROL SETTINGS_TIMEOUT STREAM_CLOSED "
                     "FRAME_SIZE REFUSED_STREAM CANCEL COMPRESSION CONNECT CALM", start=0)


class StreamReset(EOFError):
    pass


@dataclass
class Stream:
    id: int
    window: int = FIRST_WINDOW  # What the server lets it send.
    blocks: list = field(default_factory=list)
    body: bytearray = field(default_factory=bytearray)
    has_ended: bool = False
    error: Error | None = None

    @property
    def is_over(self):
        return self.has_ended or self.error is not None

    @property
    def statuses(self):
        return [int(block[0][1]) for block in self.blocks if block[0][0] == ":status"]

    @property
    def trailers(self):
        return dict(self.blocks[-1]) if self.blocks[-1][0][0] != ":status" else {}


class Http2Client:
    """`window` is how much of each reply the server may send unasked."""

    def __init__(self, sock, window=WIDE_WINDOW):
        self.raw = Client(sock)
        self.encoder, self.decoder = hpack.Encoder(), hpack.Decoder(1 << 24)
        self.streams = {}
        self.asked = collections.deque()
        self.settings = {}
        self.goaways = []
        self.pongs = 0
        self.answers_pings = True
        self._block = b""
        self._block_ends_stream = False
        self.raw.send(PREFACE + frames.SettingsFrame(0, {4: window}).serialize()
                      + frames.WindowUpdateFrame(0, WIDE_WINDOW).serialize())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.raw.close()

    def reset(self):
        self.raw.reset()

    # ---- Sending ----

    def write(self, *some_frames):
        self.raw.send(b"".join(frame.serialize() for frame in some_frames))

    def block_frames(self, stream, fields, end):
        block = self.encoder.encode([(name, str(value)) for name, value in fields], huffman=False)
        first, *rest = (block[at:at + PAYLOAD] for at in range(0, len(block), PAYLOAD))
        result = [frames.HeadersFrame(stream.id, first, flags=["END_STREAM"] * end),
                  *(frames.ContinuationFrame(stream.id, piece) for piece in rest)]
        result[-1].flags.add("END_HEADERS")
        return result

    def prepare(self, path="/", method="GET", headers=(), end=True):
        """A new stream, and the frames that would open it."""
        pairs = headers.items() if isinstance(headers, dict) else headers
        fields = [(name.lower(), value) for name, value in pairs]
        pseudo = [(":method", method), (":scheme", "http"), (":path", path),
                  (":authority", dict(fields).get("host", "localhost"))]
        stream = Stream(2 * len(self.streams) + 1)
        self.streams[stream.id] = stream
        return stream, self.block_frames(stream, pseudo + fields, end)

    def open(self, path="/", method="GET", headers=(), end=True):
        stream, opening = self.prepare(path, method, headers, end)
        self.write(*opening)
        return stream

    def send_body(self, stream, data, end=True):
        """Keeps to the stream's window, and stops if the server resets it."""
        rest = memoryview(to_bytes(data))
        while True:
            self.wait(lambda: stream.window > 0 or not rest or stream.error is not None)
            if stream.error is not None:
                return
            size = min(len(rest), stream.window, PAYLOAD)
            piece, rest = rest[:size], rest[size:]
            stream.window -= size
            flags = ["END_STREAM"] * (end and not rest)
            self.write(frames.DataFrame(stream.id, piece, flags=flags))
            if not rest:
                return

    def send_trailers(self, stream, fields):
        self.write(*self.block_frames(stream, fields.items(), end=True))

    def cancel(self, stream):
        self.write(frames.RstStreamFrame(stream.id, Error.CANCEL))

    def ask(self, path="/", method="GET", headers=(), body=None):
        fields = list(headers.items() if isinstance(headers, dict) else headers)
        if body is not None:
            fields.append(("content-length", len(to_bytes(body))))
        self.asked.append(stream := self.open(path, method, fields, end=not body))
        if body:
            self.send_body(stream, body)
        return self

    def get(self, path="/", method="GET", headers=(), body=None):
        return self.ask(path, method, headers, body).reply()

    # ---- Receiving ----

    def reply(self, to_head=False):
        """To the oldest `ask`."""
        return self.reply_to(self.asked.popleft())

    def reply_to(self, stream):
        self.wait(lambda: stream.is_over)
        if not stream.has_ended:
            raise StreamReset(stream.error)
        (_, status), *fields = stream.blocks[len(stream.statuses) - 1]
        return Reply(int(status), fields, bytes(stream.body))

    def error_of(self, stream):
        self.wait(lambda: stream.error is not None)
        return stream.error

    def wait(self, condition):
        while not condition():
            self._read_frame()

    def sync(self):
        """Returns once the server has seen all that was sent, and its answers so far are read."""
        for _ in range(2):  # A PING's answer overtakes frames that were queued with it.
            expected = self.pongs + 1
            self.write(frames.PingFrame(0))
            self.wait(lambda: self.pongs == expected)

    def read_to_end(self):
        """Returns the GOAWAYs, each as its last stream and its error."""
        try:
            self.wait(lambda: False)
        except EOFError:
            assert not self.raw.unread
        return self.goaways

    def _read_frame(self):
        frame, size = frames.Frame.parse_frame_header(memoryview(self.raw.read(9)))
        frame.parse_body(memoryview(self.raw.read(size)))
        stream = self.streams.get(frame.stream_id)
        if stream:
            self._take_stream_frame(stream, frame)
        elif isinstance(frame, frames.GoAwayFrame):
            self.goaways.append((frame.last_stream_id, Error(frame.error_code)))
        elif isinstance(frame, frames.PingFrame) and "ACK" in frame.flags:
            self.pongs += 1
        elif isinstance(frame, frames.PingFrame) and self.answers_pings:
            self._answer(frames.PingFrame(0, frame.opaque_data, flags=["ACK"]))
        elif isinstance(frame, frames.SettingsFrame) and "ACK" not in frame.flags:
            self.settings |= frame.settings
            self._answer(frames.SettingsFrame(0, flags=["ACK"]))

    def _answer(self, frame):
        """What the server sent before it closed is still to be read."""
        with contextlib.suppress(ConnectionError, ssl.SSLError):
            self.write(frame)

    def _take_stream_frame(self, stream, frame):
        if isinstance(frame, frames.RstStreamFrame):
            stream.error = Error(frame.error_code)
        elif isinstance(frame, frames.WindowUpdateFrame):
            stream.window += frame.window_increment
        elif isinstance(frame, frames.DataFrame):
            stream.body += frame.data
            stream.has_ended = "END_STREAM" in frame.flags
        else:
            self._block += frame.data
            self._block_ends_stream |= "END_STREAM" in frame.flags
            if "END_HEADERS" in frame.flags:
                fields = self.decoder.decode(self._block, raw=True)
                stream.blocks.append([(name.decode(), value.decode("latin-1"))
                                      for name, value in fields])
                stream.has_ended = self._block_ends_stream
                self._block, self._block_ends_stream = b"", False
