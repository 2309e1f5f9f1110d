"""LLM scoring against a loopback server with 50 ms latency, at concurrency 64.

The paper's 288,000 documents take minutes: python -m benchmarks.steps.llm_scoring
"""

import asyncio
import json
import random
import re
import tempfile
import threading
import zlib
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from pathlib import Path

from benchmarks.harness import Comparison

LATENCY, CONCURRENCY = 0.05, 64
WORDS_PER_DOCUMENT = 130  # about 175 tokens
RATIONALE = "The text is personal and expressive, with supportive words and much about feelings. " * 2


def comparisons(sizes: tuple[int, ...] = (5_000, 28_800)) -> Iterator[Comparison]:
    url = _start_server()
    for documents in sizes:
        with tempfile.TemporaryDirectory() as folder:
            _make_study(Path(folder), documents)
            step = f"LLM scoring of a study, {documents:,} documents"
            if documents > 5_000:
                yield Comparison(step, partial(ours, folder, url), target="flat memory")
            else:
                peers = {"bare openai SDK": partial(bare_sdk, folder, url)}
                yield Comparison(step, partial(ours, folder, url), peers, _agree, "wall ratio at least 0.8")


def ours(folder: str, url: str) -> Callable[[], float]:
    import chirplab.llm.sender
    import chirplab.study.score.job

    study = chirplab.Study(folder)

    def score() -> float:
        study.score(model="m", base_url=url, concurrency=CONCURRENCY)
        return study.scores()["score"].sum()

    return score


def bare_sdk(folder: str, url: str) -> Callable[[], float]:
    """The same requests with no journal, checks, retries or storage."""
    import openai.resources.chat

    import chirplab
    from chirplab.scoring.prompt import ANSWER_SCHEMA, default_prompt, messages
    from chirplab.scoring.traits import load_trait

    prompt, texts = default_prompt(load_trait()), iter(chirplab.Study(folder).documents()["text"].to_list())
    schema = {
        "type": "json_schema",
        "json_schema": {"name": "answer", "strict": True, "schema": ANSWER_SCHEMA},
    }

    async def worker(client: openai.AsyncOpenAI) -> int:
        total = 0
        for text in texts:
            reply = await client.chat.completions.create(
                model="m", messages=messages(prompt, text), response_format=schema, temperature=0, store=False
            )
            total += json.loads(reply.choices[0].message.content)["score"]
        return total

    async def score() -> int:
        async with openai.AsyncOpenAI(base_url=url, api_key="none") as client:
            return sum(await asyncio.gather(*(worker(client) for _ in range(CONCURRENCY))))

    return lambda: asyncio.run(score())


def _agree(our_total: float, their_total: float) -> None:
    assert our_total == their_total


def _make_study(folder: Path, documents: int) -> None:
    import polars as pl

    import chirplab

    rng, words = random.Random(0), [f"w{number:03}" for number in range(1_000)]
    posts = pl.DataFrame(
        {
            "agent": [number // 50 for number in range(documents)],
            "week": [number % 50 for number in range(documents)],
            "text": [" ".join(rng.choices(words, k=WORDS_PER_DOCUMENT)) for _ in range(documents)],
        }
    ).select("agent", "text", time=datetime(2024, 1, 1) + pl.duration(weeks="week"))
    chirplab.Study(folder).load(posts=posts, follows=posts[:1].select("time", follower=0, followee=1))


def _start_server() -> str:
    """Serve from this process, which is idle while a contender runs in its own."""
    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(asyncio.start_server(_serve, "127.0.0.1", 0, backlog=256))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"


async def _serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while True:
            head = await reader.readuntil(b"\r\n\r\n")
            request = await reader.readexactly(int(re.findall(rb"(?i)content-length: (\d+)", head)[0]))
            await asyncio.sleep(LATENCY)
            checksum = zlib.crc32(json.loads(request)["messages"][-1]["content"].encode())
            content = json.dumps({"score": checksum % 101, "rationale": f"{RATIONALE}{checksum}"})
            choice = {
                "index": 0,
                "message": {"role": "assistant", "content": content},
                "finish_reason": "stop",
            }
            usage = {"prompt_tokens": 380, "completion_tokens": 50, "total_tokens": 430}
            body = json.dumps({"model": "m", "choices": [choice], "usage": usage}).encode()
            head = b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n" % len(
                body
            )
            writer.write(head + body)
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


if __name__ == "__main__":
    from benchmarks.__main__ import print_rows

    for comparison in comparisons((288_000,)):
        print_rows(comparison)
