"""A message without what mail programs add to it: quoted lines, attributions, signatures and footers."""

import re
from itertools import takewhile

MAX_SIGNATURE_LINES = 12

_QUOTED = re.compile(r"[ \t]*(?:>|[\w.-]{1,20}>(?: |$)|\|(?: (?!.*\|\s*$)|$))")
_WROTE = re.compile(
    r"\b(?:wrote|writes|said|schrieb|a .crit|escribi.|ha scritto|escreveu|schreef|skrev|napisa\w*)\b"
    r"|пишет|написал|写道|^Quoting |^In (?:a )?message ",
    re.I,
)
_OPENS_ATTRIBUTION = re.compile(r"\s*(?:On|Am|Le|El|Il|Em|Op|Den|At|In) .*\d")
_DATE_OR_CLOCK = re.compile(r"\d:\d\d|\d/\d+/\d")
_DATED_ADDRESS = re.compile(r"\d:\d\d.*<[^<>]+>")
# What follows is an earlier message, whether or not its lines are marked.
_EARLIER_MESSAGE = re.compile(
    r"\s*(?:-{2,} ?(?:Original Message|Forwarded message|Urspr.ngliche Nachricht|Message d.origine"
    r"|Mensaje original)|Begin forwarded message:)",
    re.I,
)
_SENDER = re.compile(r"\s*\*?(?:From|Von|De|Van|Da) ?:\*? \S")
_HEADER = re.compile(
    r"\s*\*?(?:Sent|Date|To|Cc|Subject|Gesendet|An|Envoy.|Enviado(?: el)?|Verzonden|Inviato) ?:"
)
_FOOTER = re.compile(
    r"\s*(?:-{5,} ?next part ?-{5,}|-----BEGIN PGP SIGNATURE"
    r"|You received this message because you are subscribed|To unsubscribe(?: from this|,|:| send)"
    r"|(?:CONFIDENTIALITY NOTICE|This (?:e-?mail|message) (?:and any|is intended only|may contain conf)))"
)
_RULE = re.compile(r"\s*_{20,}\s*$")
_ADDED_LINE = re.compile(
    r"\s*(?:\[\[alternative \w+ version deleted\]\]|(?:Sent from my|Get Outlook for) .{1,40}|[-_=]{10,}"
    r"|-----BEGIN PGP SIGNED MESSAGE-----|Hash: SHA\d+|An? .{1,40} was scrubbed\.\.\.)\s*$"
)
_LIST_FOOTER = re.compile(r"listinfo|unsubscribe|mailing list|m@\S+g [|l]\S+t", re.I)
_COLONS = (":", "\uff1a")
# One look at a line is enough to pass nearly all that people write.
_MAY_BE_ADDED = re.compile(
    "|".join(["--", *(one.pattern for one in (_EARLIER_MESSAGE, _SENDER, _FOOTER, _RULE, _ADDED_LINE))]), re.I
)


def own_words(text: str) -> str:
    """Return the lines that the author wrote. Answers between quoted lines are kept."""
    lines = text.splitlines()
    kept: list[str] = []
    for place, line in enumerate(lines):
        if _QUOTED.match(line):
            continue
        if not (line.rstrip().endswith(_COLONS) or _MAY_BE_ADDED.match(line)):
            kept.append(line)
            continue
        below = [later for later in lines[place + 1 : place + 2 * MAX_SIGNATURE_LINES + 2] if later.strip()]
        has_quote_below = bool(below and _QUOTED.match(below[0]))
        if _is_attribution(line):
            wrapped = _wrapped_lines(line, kept)
            is_dated = bool(wrapped or _OPENS_ATTRIBUTION.match(line))
            if has_quote_below or (is_dated and _DATE_OR_CLOCK.search(" ".join([*kept[-2:], line]))):
                del kept[len(kept) - wrapped :]
                if has_quote_below:
                    continue
                break
        if _EARLIER_MESSAGE.match(line) and has_quote_below:
            continue
        if _begins_appendage(line, below):
            break
        if not _ADDED_LINE.match(line):
            kept.append(line)
    return text if kept == lines else "\n".join(kept).strip()


def _is_attribution(line: str) -> bool:
    return line.rstrip().endswith(_COLONS) and bool(_WROTE.search(line) or _DATED_ADDRESS.search(line[:300]))


def _wrapped_lines(line: str, above: list[str]) -> int:
    """How many of the lines above belong to a long attribution that ends in `line`."""
    if not _OPENS_ATTRIBUTION.match(line):
        for count, earlier in enumerate(takewhile(str.strip, reversed(above[-2:])), 1):
            if _OPENS_ATTRIBUTION.match(earlier):
                return count
    return 0


def _begins_appendage(line: str, below: list[str]) -> bool:
    """Whether all from here on is a signature, a footer, or an earlier message whose lines are not marked."""
    if line.rstrip() == "--":  # the space after it is often lost, but people also write it as a dash
        return line != "--" or sum(not _QUOTED.match(later) for later in below) <= MAX_SIGNATURE_LINES
    if _RULE.match(line):
        return any(map(_LIST_FOOTER.search, below[:3]))
    if _SENDER.match(line):
        return any(map(_HEADER.match, below[:2]))
    return bool(_EARLIER_MESSAGE.match(line) or _FOOTER.match(line))
