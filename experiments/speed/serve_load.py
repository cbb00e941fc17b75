"""Puts `robust-repr serve` under load on loopback, and fills docs/results/speed.md.

Each of 32 clients sends one new tweet at a time. The same clients then call the empty route,
/health. Last, small requests are timed while each of some large ones is being answered. It fails on
an error, or on an answer that is not that of `robust-repr predict`. Run it on an idle machine.
"""

import argparse
import asyncio
import base64
import contextlib
import csv
import http.client
import itertools
import json
import random
import re
import string
import subprocess
import sys
import textwrap
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil

from experiments.benchmark.models import model_file
from experiments.common import datasets, publish
from robust_repr._core.output import write_csv

CLIENTS = 32
COMMAND = (sys.executable, "-m", "robust_repr")
_TOLERANCE = 1e-5  # `predict` multiplies a whole batch at once, so last digits may differ.


@dataclass(frozen=True)
class Reply:
    number: int  # Which of the requests it answers.
    seconds: float
    status: int
    body: bytes


def large_requests() -> dict[str, dict[str, Any]]:
    """Return requests that are costly for their size, and just within the default limits."""
    chance = random.Random(0)
    letters = " ".join(chance.choices(string.ascii_lowercase, k=490_000))
    chinese = "".join(chr(chance.randrange(0x4E00, 0x9FA0)) for _ in range(10_000))
    return {
        "1 MB of base64": {"texts": [base64.b64encode(chance.randbytes(740_000)).decode()]},
        "1 MB of spaced letters": {"texts": textwrap.wrap(letters, 1000)},
        "10,000 Chinese characters to explain": {"texts": [chinese], "explain": True},
    }


def longest_wait(port: int, large: dict[str, Any]) -> float:
    """Return the seconds of the slowest small request while the server handles a large one."""

    def send(body: dict[str, Any]) -> float:
        began = time.perf_counter()
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            connection.request("POST", "/predict", json.dumps(body))
            if (status := connection.getresponse().status) not in (200, 413):
                sys.exit(f"A request got the status {status}.")
        return time.perf_counter() - began

    with ThreadPoolExecutor(1) as pool:
        answer, waits = pool.submit(send, large), [send({"texts": ["a fine film"]})]
        while not answer.done():
            waits.append(send({"texts": ["a fine film"]}))
        answer.result()
    return max(waits)


def predicted(model: Path, texts: list[str]) -> list[tuple[str, float]]:
    command = [*COMMAND, "predict", f"--model={model}"]
    output = subprocess.check_output(command, input="\n".join(texts), encoding="utf-8")
    return [(row["label"], float(row["confidence"])) for row in csv.DictReader(output.split("\n"))]


@contextlib.contextmanager
def serving(model: Path, checkout: Path | None = None) -> Iterator[tuple[psutil.Process, int]]:
    """Start a server, and give its process and its port."""
    command = [*COMMAND, "serve", f"--model={model}", "--port=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=checkout) as server:
        try:
            line = server.stderr.readline()
            if not (found := re.search(r"http://127\.0\.0\.1:(\d+)", line)):
                sys.exit(line)
            yield psutil.Process(server.pid), int(found[1])
        finally:
            server.terminate()


def request(route: str, text: str | None = None) -> bytes:
    """Return the requests ready to send, since the clients share the machine with the server."""
    method, body = ("GET", "") if text is None else ("POST", json.dumps({"texts": [text]}))
    head = f"{method} {route} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}"
    return f"{head}\r\n\r\n{body}".encode()


async def load(
    server: psutil.Process, port: int, requests: list[bytes], seconds: float
) -> tuple[list[Reply], list[float]]:
    """Return every reply, and the server's megabytes after each quarter of the time."""
    replies, megabytes = [], []
    turns, end = itertools.cycle(enumerate(requests)), time.perf_counter() + seconds

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while (began := time.perf_counter()) < end:
            number, content = next(turns)
            writer.write(content)
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(re.findall(rb"content-length: (\d+)", head)[0]))
            replies.append(Reply(number, time.perf_counter() - began, int(head.split()[1]), body))
        writer.close()

    async def watch() -> None:
        for _ in range(4):
            await asyncio.sleep(seconds / 4)
            megabytes.append(server.memory_info().rss / 2**20)

    await asyncio.gather(watch(), *(client() for _ in range(CLIENTS)))
    return replies, megabytes


def differs(reply: Reply, expected: tuple[str, float]) -> bool:
    [answer] = json.loads(reply.body)["predictions"]
    label, confidence = expected
    given = "" if answer["label"] is None else str(answer["label"])
    return given != label or abs(answer["confidence"] - confidence) > _TOLERANCE


def measure(model: Path, texts: list[str], seconds: float) -> pd.DataFrame:
    expected, rows = predicted(model, texts), []
    routes = {
        "POST /predict": ([request("/predict", text) for text in texts], seconds),
        "GET /health": ([request("/health")], seconds / 4),
    }
    with serving(model) as (server, port):
        for route, (requests, duration) in routes.items():
            replies, megabytes = asyncio.run(load(server, port, requests, duration))
            good = [reply for reply in replies if reply.status == 200]
            answers = good if route == "POST /predict" else []
            median, tail = 1000 * np.percentile([reply.seconds for reply in replies], [50, 99])
            row = {
                "route": route,
                "seconds": duration,
                "requests": len(replies),
                "errors": len(replies) - len(good),
                "different": sum(differs(reply, expected[reply.number]) for reply in answers),
                "median_ms": median,
                "p99_ms": tail,
            }
            rows.append(row | {f"mb_{i}": size for i, size in enumerate(megabytes, 1)})
        wait = max(longest_wait(port, body) for body in large_requests().values())
    table = pd.DataFrame(rows).assign(longest_wait_ms=1000 * wait)
    return table.round(1).assign(hardware=publish.hardware())


def report(results: pd.DataFrame) -> str:
    table = pd.DataFrame(
        {
            "Route": f"`{row.route}`",
            "Requests a second": f"{row.requests / row.seconds:,.0f}",
            "Median, ms": f"{row.median_ms:.0f}",
            "99th percentile, ms": f"{row.p99_ms:.0f}",
        }
        for row in results.itertuples()
    )
    ours = results.iloc[0]
    sizes = ", ".join(f"{size:.0f}" for size in ours.filter(like="mb_"))
    return (
        f"{publish.markdown_table(table)}\n\n"
        f"Of {ours.requests:,} predictions in {ours.seconds:g} seconds, {ours.errors} failed and "
        f"{ours.different} differed from `predict`'s. After each quarter of that time the server "
        f"held {sizes} MB. While it answered {', '.join(large_requests())}, the slowest small "
        f"request took {ours.longest_wait_ms:.0f} ms. It shared {ours.hardware} with the clients."
    )


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="By default, the benchmark's for SST.")
    parser.add_argument("--texts", type=Path, help="A file of lines to send in place of tweets.")
    parser.add_argument("--seconds", type=float, default=16, help="Few enough to repeat no tweet.")
    parser.add_argument("--output_dir", type=Path, help="Write here, and leave the docs alone.")
    text = "Also print the rate of /health in another checkout, with its model."
    parser.add_argument("--against", type=Path, nargs=2, metavar=("CHECKOUT", "MODEL"), help=text)
    options = parser.parse_args(argv)
    texts = (
        options.texts.read_text("utf-8").splitlines() if options.texts else datasets.tweet_stream()
    )
    results = measure(options.model or model_file("sst"), texts, options.seconds)
    if options.against:
        with serving(options.against[1].resolve(), options.against[0]) as (server, port):
            replies, _ = asyncio.run(load(server, port, [request("/health")], options.seconds))
        print(f"The other checkout's /health: {len(replies) / options.seconds:,.0f} a second")
    write_csv((options.output_dir or publish.RESULTS) / "serve_load.csv", results)
    print(markdown := report(results))
    if results.errors.any() or results.different.any():
        sys.exit("Some requests failed, or were answered otherwise than by predict.")
    if not options.output_dir:
        publish.fill("docs/results/speed.md", "load", markdown)


if __name__ == "__main__":
    main()
