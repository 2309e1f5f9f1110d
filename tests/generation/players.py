"""A loopback model that reads the prompts and plays a known rule."""

import re
import zlib
from typing import NamedTuple

import numpy as np


class Member(NamedTuple):
    name: str
    fields: dict


def parsed(text):
    return dict(field.split(": ", 1) for field in text.split("; ") if ": " in field)


def members(request):
    return [Member(name, parsed(rest)) for name, rest in re.findall(r"^- (\w+)(.*)$", request.text, re.M)]


def chooser(request):
    found = re.search(r"profile is (.*)", request.text)
    return parsed(found[1]) if found else {}


def degree(member):
    friends = member.fields.get("friends")
    if friends is not None:
        return 0 if friends == "none" else len(friends.split(", "))
    return int(member.fields.get("connections", 0))


def playing(utility, noisy=False, free_count=3):
    """Take the highest `utility(me, member, place from 0 to 1)`. The noise follows from the prompt."""

    def rule(request):
        asked = request.schema["properties"]
        if "interests" in asked:
            return {"interests": f"being {chooser(request)['age']}; chess"}
        if "1" in asked:
            return {number: ["party"] for number in asked}
        me, listed = chooser(request), members(request)
        if "friendships" in asked:
            pairs = [(a, b) for a in listed for b in listed if a != b and utility(a.fields, b, 0) > 0]
            return {"friendships": [[a.name, b.name] for a, b in pairs]}
        values = np.array(
            [utility(me, one, place / max(len(listed) - 1, 1)) for place, one in enumerate(listed)], float
        )
        if noisy:
            values += np.random.default_rng(zlib.crc32(request.text.encode())).gumbel(size=len(values))
        count = re.search(r"exactly (\d+)", request.text)
        best = np.argsort(-values, kind="stable")[: int(count[1]) if count else free_count]
        names = [listed[place].name for place in best]
        if asked["chosen"]["items"]["type"] == "object":
            return {"chosen": [{"name": name, "reason": "We vote alike."} for name in names]}
        return {"chosen": names}

    return rule


def same(attribute):
    return lambda me, member, place: me.get(attribute) == member.fields.get(attribute)


def popular(me, member, place):
    return degree(member)
