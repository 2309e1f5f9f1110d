"""Who sent a message. One person writes from several addresses, and some addresses serve many people."""

import hashlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

# Mailman writes "name at host". The R lists also turn some letters, of these words too, into @, | or i.
_GARBLED_AT = r" (?:@end\|ng \|rom|@ending from|m@iii@g oii|m@ili@g off) "
_GARBLED_LETTERS = str.maketrans("asn.ilf", "@@@@|||")
_PART = r"[^\s<>()\[\],;:\"]"
ADDRESS = re.compile(
    rf"(?<!{_PART})(?:{_PART}++{_GARBLED_AT}{_PART}++"
    rf"|{_PART}++ (?:at|AT|[(\[]at[)\]]) (?=[\w-]++\.\w){_PART}++"
    rf"|(?={_PART}+?@[\w-]++\.\w){_PART}++)"
)
_SPELT_AT = re.compile(r" [(\[]?(?:at|AT)[)\]]? [\w-]++\.\w")
_VIA_LIST = re.compile(r"\s+\(?via\s.*", re.I | re.S)


class Sender(NamedTuple):
    """`address` is empty where the list has put its own in its place."""

    name: str
    address: str

    @classmethod
    @lru_cache(2**14)
    def from_headers(cls, sender: str, recipients: str) -> "Sender":
        addresses = ADDRESS.findall(sender)
        name, via_list = _VIA_LIST.subn("", re.sub(r'[<>()"\\]', " ", ADDRESS.sub(" ", sender)))
        last, comma, first = name.partition(",")
        name = " ".join((f"{first} {last}" if comma and len(last.split()) == 1 else name).split()).strip("' ")
        address = _plain(addresses[-1]) if addresses else ""
        is_lists = via_list or address in map(_plain, ADDRESS.findall(recipients))
        name = "" if "@" in name else name.title() if name.islower() or name.isupper() else name
        return cls(name, "" if name and is_lists else address or (sender.strip() if "@" in sender else ""))


def agent_names(senders: Iterable[Sender]) -> dict[Sender, str]:
    """Give senders who share an address or a full name one agent, named after the earliest of them."""
    from networkx.utils import UnionFind  # slow to import, and other platforms do without it

    senders = list(dict.fromkeys(senders))
    garbled = {_garbled(sender.address) for sender in senders if re.search(_GARBLED_AT, sender.address)}
    boxes = {
        sender: _garbled(sender.address) if _garbled(sender.address) in garbled else sender.address
        for sender in senders
    }
    names_at = defaultdict(set)
    for sender in senders:
        if len(words := _words(sender.name)) > 1:
            names_at[boxes[sender]].add(words)
    shared = {
        box for box, names in names_at.items() if any(a.isdisjoint(b) for a, b in combinations(names, 2))
    }
    people = UnionFind()
    for sender in senders:
        words, is_personal = _words(sender.name), boxes[sender] and boxes[sender] not in shared
        if is_personal or not words:
            people.union(sender, boxes[sender])
        if words and (len(words) > 1 or not is_personal):
            people.union(sender, words)
    names: dict[object, str] = {}
    for sender in sorted(senders, key=lambda sender: -min(len(_words(sender.name)), 2)):
        # A first name alone is nobody in particular, and an address is never shown.
        is_enough = len(_words(sender.name)) > 1 or (_words(sender.name) and not sender.address)
        name = sender.name if is_enough else f"{sender.name or 'Sender'} {digest(boxes[sender])[:8]}"
        names.setdefault(people[sender], name)
    return {sender: names[people[sender]] for sender in senders}


def without_addresses(text: str) -> str:
    """The full search is slow, and most texts have no address."""
    return ADDRESS.sub(" ", text) if "@" in text or _SPELT_AT.search(text) else text


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:20]


def _plain(address: str) -> str:
    return re.sub(r" [(\[]?at[)\]]? ", "@", address.lower()).strip("'")


def _garbled(address: str) -> str:
    return re.sub(_GARBLED_AT, "@", address).translate(_GARBLED_LETTERS)


def _words(name: str) -> frozenset[str]:
    """A name's words, in any order and case, without accents or initials."""
    letters = "".join(
        c for c in unicodedata.normalize("NFKD", name.casefold()) if not unicodedata.combining(c)
    )
    words = re.findall(r"\w+", letters)
    long = [word for word in words if len(word) > 1]
    return frozenset(long if len(long) > 1 else words)
