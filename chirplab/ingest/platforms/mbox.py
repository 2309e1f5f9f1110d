"""A mailing list's archive in mbox files, with the thread of each message."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from email import message_from_bytes
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.parser import BytesHeaderParser
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import NamedTuple, cast

from chirplab.core.compression import unpacked
from chirplab.core.limits import MAX_RECORD_BYTES
from chirplab.ingest.platforms.batches import LogBatch, Post, in_batches
from chirplab.ingest.platforms.dropped import Dropped
from chirplab.ingest.platforms.markup import from_plain, html_lines
from chirplab.ingest.platforms.quotations import own_words
from chirplab.ingest.platforms.records import TOO_DEEP, BadRecord, Record, files_in, refuse
from chirplab.ingest.platforms.senders import ADDRESS, Sender, agent_names, digest

# Mailman does not escape a "From " that begins a line of text, so a message begins only at one with a date.
_ENVELOPE = re.compile(
    rb"(?:\xef\xbb\xbf)?From .*?(\w{3},? +(?:\w{3} +\d\d?|\d\d? \w{3} \d{4}) \d\d?:\d\d.*)"
)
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


def read(dump: Path, dropped: Dropped) -> Iterator[LogBatch]:
    """Read one mbox file, or a folder of them; each may be compressed."""
    files = files_in(dump, "*mbox*", "*.mbx*", "*.txt", "*.txt.*", "*.gz")
    return in_batches(_posts(files, dropped))


def _posts(files: list[Path], dropped: Dropped) -> Iterator[Post]:
    agents, written, kept = _agents(files), 0, 0
    for mail in _mails(files):
        try:
            headers = _headers(mail)
            time, sender = _time(headers, mail), _sender(headers)
            if not any(sender):
                dropped["posts: no sender"] += 1
                continue
            text, own = _texts(mail, headers)
        except BadRecord as bad:
            dropped.reject("posts", bad)
            continue
        written, kept = written + len(text), kept + len(own)
        parent = _ids(headers, "In-Reply-To")[:1] or _ids(headers, "References")[-1:]
        name, *_ = _ids(headers, "Message-ID") or [digest(mail.content.decode("latin-1").strip())]
        own = from_plain(ADDRESS.sub(" ", own))
        yield Post(agents[sender], time, own, name, "comment" if parent else "original", *parent)
    if kept < written:
        dropped.notes.append(
            f"Quotations, signatures and footers were removed: {1 - kept / written:.0%} of all characters."
        )


def _agents(files: list[Path]) -> dict[Sender, str]:
    """A first pass over the headers. Senders are in order of time, so that further months rename nobody."""
    first: dict[Sender, datetime] = {}
    for mail in _mails(files):
        with suppress(BadRecord):
            headers = _headers(mail)
            time, sender = _time(headers, mail), _sender(headers)
            first[sender] = min(first.get(sender, time), time)
    return agent_names(sorted(first, key=lambda sender: (first[sender], sender)))


def _mails(files: list[Path]) -> Iterator[_Mail]:
    """`mailbox` cannot split a compressed file. A message's attachments past the limit are cut off."""
    for path in files:
        start, received, content = 0, "", bytearray()
        with unpacked(path) as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_RECORD_BYTES), b""), 1):
                if b"From " in line[:8] and (envelope := _ENVELOPE.match(line[:1000])):
                    if start:
                        yield _Mail(path, start, received, bytes(content))
                    start, received, content = number, envelope[1].decode("latin-1"), bytearray()
                elif not start and line.strip():
                    refuse(
                        path,
                        f"line {number}",
                        'this is no mbox file, which begins with "From "',
                        "Leave it out.",
                    )
                elif len(content) < MAX_RECORD_BYTES:
                    content += line[1:] if line.startswith(b">From ") else line
        if start:
            yield _Mail(path, start, received, bytes(content))


def _headers(mail: _Mail) -> Message:
    return BytesHeaderParser().parsebytes(re.split(rb"\n\r?\n", mail.content, maxsplit=1)[0])


def _header(message: Message, name: str) -> str:
    value = message.get(name, "")
    with suppress(HeaderParseError):
        parts = decode_header(value)
        value = "".join(part if isinstance(part, str) else _decoded(part, charset) for part, charset in parts)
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


def _texts(mail: _Mail, headers: Message) -> tuple[str, str]:
    """The message's text, and its author's part of that."""
    try:
        parts = list(_inline_parts(message_from_bytes(mail.content)))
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
