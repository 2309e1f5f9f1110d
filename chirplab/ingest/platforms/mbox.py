"""A mailing list's archive in mbox files, with the thread of each message."""

import pickle
import re
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email import message_from_bytes
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.parser import BytesHeaderParser
from email.utils import parsedate_to_datetime
from itertools import chain
from pathlib import Path
from typing import NamedTuple, cast

from chirplab.core.limits import MAX_RECORD_BYTES
from chirplab.ingest.platforms.batches import LogBatch, Post, in_batches, text_array
from chirplab.ingest.platforms.dropped import Dropped
from chirplab.ingest.platforms.markup import from_plain, html_lines
from chirplab.ingest.platforms.quotations import own_words
from chirplab.ingest.platforms.records import TOO_DEEP, BadRecord, Record, blocks, files_in, refuse
from chirplab.ingest.platforms.senders import Sender, agent_names, digest, without_addresses

# Mailman does not escape a "From " that begins a line of text, so a message begins only at one with a date.
_ENVELOPE = re.compile(
    rb"(?:\xef\xbb\xbf)?From .*?(\w{3},? +(?:\w{3} +\d\d?|\d\d? \w{3} \d{4}) \d\d?:\d\d.*)"
)
_FROM_LINE = re.compile(rb"\n((?:\xef\xbb\xbf)?From .*)")
_BLANK_LINE = re.compile(rb"\n\r?\n")
_MESSAGE_ID = re.compile(r"<([^<>]+)>")
FIRST_MAIL = 1971


class _Mail(NamedTuple):
    path: Path
    line: int
    received: str
    content: bytes

    def record(self, message: Message) -> Record:
        """What a list of bad rows may show, which is no address."""
        return Record({"Date": _header(message, "Date")}, self.path, self.line)


@dataclass
class _Seen:
    number: str
    first: datetime


def read(dump: Path, dropped: Dropped) -> Iterator[LogBatch]:
    """Read one mbox file, or a folder of them; each may be compressed."""
    files = files_in(dump, "*mbox*", "*.mbx*", "*.txt", "*.txt.*", "*.gz")
    # Agents can be named only once all senders are known, so the posts wait in a file.
    senders: dict[Sender, _Seen] = {}
    with tempfile.TemporaryFile() as waiting:
        n_batches = 0
        for _, batch in in_batches(_posts(files, senders, dropped)):
            pickle.dump(batch, waiting)
            n_batches += 1
        # Senders are in order of time, so that further months rename nobody.
        names = agent_names(sorted(senders, key=lambda sender: (senders[sender].first, sender)))
        agents = text_array([names[sender] for sender in senders])
        waiting.seek(0)
        for batch in (pickle.load(waiting) for _ in range(n_batches)):
            yield "posts", batch.set_column(0, "agent", agents.take(batch["agent"].cast("int64")))


def _posts(files: list[Path], senders: dict[Sender, _Seen], dropped: Dropped) -> Iterator[Post]:
    """Each post's agent is the number of its sender, who is entered in `senders`."""
    written = kept = 0
    for mail in chain.from_iterable(map(_mails, files)):
        try:
            headers, body = _headers(mail)
            time, sender = _time(headers, mail), _sender(headers)
            seen = senders.setdefault(sender, _Seen(str(len(senders)), time))
            seen.first = min(seen.first, time)
            if not any(sender):
                dropped["posts: no sender"] += 1
                continue
            text, own = _texts(mail, headers, body)
        except BadRecord as bad:
            dropped.reject("posts", bad)
            continue
        written, kept = written + len(text), kept + len(own)
        parent = _ids(headers, "In-Reply-To")[:1] or _ids(headers, "References")[-1:]
        name, *_ = _ids(headers, "Message-ID") or [digest(mail.content.decode("latin-1").strip())]
        own = from_plain(without_addresses(own))
        yield Post(seen.number, time, own, name, "comment" if parent else "original", *parent)
    if kept < written:
        dropped.notes.append(
            f"Quotations, signatures and footers were removed: {1 - kept / written:.0%} of all characters."
        )


def _mails(path: Path) -> Iterator[_Mail]:
    """`mailbox` cannot split a compressed file. A message's attachments past the limit are cut off."""
    number, start, received, content = 1, 0, "", bytearray()
    for lines, envelope in chain.from_iterable(map(_between_envelopes, blocks(path))):
        if not start and lines.strip():
            number += lines[: -len(lines.lstrip())].count(b"\n")
            refuse(path, f"line {number}", 'this is no mbox file, which begins with "From "', "Leave it out.")
        if len(content) < MAX_RECORD_BYTES:
            content += (b"\n" + lines).replace(b"\n>From ", b"\nFrom ")[1:]
        number += lines.count(b"\n")
        if envelope:
            if start:
                yield _Mail(path, start, received, bytes(content))
            start, received, content = number, envelope, bytearray()
            number += 1
    if start:
        yield _Mail(path, start, received, bytes(content))


def _between_envelopes(block: bytes) -> Iterator[tuple[bytes, str | None]]:
    """Each stretch of lines, with the date on the envelope that follows it, if one does."""
    at = 0
    for line in _FROM_LINE.finditer(b"\n" + block):
        if envelope := _ENVELOPE.match(line[1][:1000]):
            yield block[at : line.start()], envelope[1].decode("latin-1")
            at = line.end()
    yield block[at:], None


def _headers(mail: _Mail) -> tuple[Message, bytes]:
    """The headers, and the body."""
    head, *body = _BLANK_LINE.split(mail.content, maxsplit=1)
    return BytesHeaderParser().parsebytes(head), b"".join(body)


def _header(message: Message, name: str) -> str:
    value = message.get(name, "")
    if not isinstance(value, str) or "=?" in value:
        with suppress(HeaderParseError):
            parts = decode_header(value)
            value = "".join(part if isinstance(part, str) else _decoded(part, code) for part, code in parts)
    return " ".join(str(value).split())


def _sender(headers: Message) -> Sender:
    sender = _header(headers, "X-Original-From") or _header(headers, "From")
    return Sender.from_headers(sender, f"{_header(headers, 'List-Post')} {_header(headers, 'To')}")


def _ids(headers: Message, name: str) -> list[str]:
    """Digests, because a message's id often holds its sender's address."""
    value = _header(headers, name)
    found = _MESSAGE_ID.findall(value) or [value] * (len(value.split()) == 1)
    return [digest("".join(identifier.split())) for identifier in found]


def _time(headers: Message, mail: _Mail) -> datetime:
    """The sender's date; or the archive's, if that one is unreadable or from a clock that was never set."""
    for date in (_header(headers, "Date"), mail.received):
        with suppress(ValueError, OverflowError):
            if (time := parsedate_to_datetime(date)).year >= FIRST_MAIL:
                return time if time.tzinfo else time.replace(tzinfo=UTC)
    mail.record(headers).refuse("the message has no readable date")


def _texts(mail: _Mail, headers: Message, body: bytes) -> tuple[str, str]:
    """The message's text, and its author's part of that."""
    try:
        parts = list(_inline_parts(_whole(mail, headers, body)))
    except RecursionError:
        mail.record(headers).refuse(TOO_DEEP)
    for kind in ("text/plain", "text/html"):
        for part in parts:
            if part.get_content_type() == kind and isinstance(
                content := part.get_payload(decode=True), bytes
            ):
                text = _decoded(content, part.get_content_charset()).replace("\r\n", "\n").strip()
                return text, own_words(text if kind == "text/plain" else html_lines(text))
    return "", ""


def _whole(mail: _Mail, headers: Message, body: bytes) -> Message:
    """The parser takes a body line by line, which only parts or stray lines among the headers need."""
    if headers.get_payload() or headers.get_content_maintype() in ("multipart", "message"):
        return message_from_bytes(mail.content)
    headers.set_payload(body)
    return headers


def _inline_parts(message: Message) -> Iterator[Message]:
    """The parts, without attachments or the inside of forwarded messages."""
    if message.get_content_maintype() == "multipart" and message.is_multipart():
        for part in message.get_payload():
            yield from _inline_parts(cast(Message, part))
    elif message.get_content_disposition() != "attachment":
        yield message


def _decoded(content: bytes, charset: str | None) -> str:
    """Archives often drop the charset, or name a wrong one."""
    for encoding in (charset or "utf-8", "utf-8"):
        with suppress(LookupError, ValueError):
            return content.decode(encoding)
    return content.decode("cp1252", "replace")
