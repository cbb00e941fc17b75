"""The fuzzers' common code: ways to damage bytes, and a loop with memory and time limits."""

import argparse
import bz2
import gzip
import io
import itertools
import lzma
import random
import resource
import signal
import tempfile
import time
import traceback
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from robust_repr.errors import InputWarning

MEMORY_CAP = 2 << 30
SECONDS_A_CASE = 20
SPLINTERS = [
    *(b" ", b"\n", b"\r", b"\t", b"\x00", b"\xff", b"\x85", b"\xa0", b"\x1c", b"-", b",", b'"'),
    *(b"nan", b"1e39", b"1e-44", b"1_0", b"9" * 12, b"\xef\xbb\xbf", b"null", b"[]", b"\xc0"),
]


class Hang(BaseException):
    """Raised when a case runs out of time. It is no `Exception`, so that no reader catches it."""


def zipped(content: bytes) -> bytes:
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr(zipfile.ZipInfo("content"), content, zipfile.ZIP_DEFLATED)
    return archive.getvalue()


PACKERS = [
    lambda content: gzip.compress(content, mtime=0),
    lambda content: lzma.compress(content, preset=0),
    bz2.compress,
    zipped,
]


def damage(content: bytes, rng: random.Random) -> bytes:
    for _ in range(rng.randint(1, 3)):
        start = rng.randint(0, min(len(content), rng.choice([12, 150, len(content)])))
        end = start + rng.choice([0, 1, 1, 4, 40, len(content)])
        repeated = content[start:end][:40] * rng.choice([2, 2, 50, 30_000])
        patch = rng.choice([b"", rng.choice(SPLINTERS), rng.randbytes(rng.randint(1, 4)), repeated])
        content = content[:start] + patch + content[end:]
    return content


def raise_hang(*_: object) -> None:
    raise Hang


def fuzz(run_case: Callable[[int, Path], str], description: str) -> int:
    """Run numbered cases, each in an empty folder, and return 1 if any raised or hung."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--seconds", type=float, default=600, help="Processor time to spend.")
    parser.add_argument("--first", type=int, default=0, help="Number of the first case.")
    parser.add_argument("--cases", type=int, help="Stop after this many.")
    flags = parser.parse_args()

    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    signal.signal(signal.SIGPROF, raise_hang)
    signal.signal(signal.SIGALRM, raise_hang)
    warnings.simplefilter("error", RuntimeWarning)
    warnings.simplefilter("ignore", InputWarning)
    outcomes: Counter[str] = Counter()
    deadline = time.process_time() + flags.seconds
    for number in itertools.islice(itertools.count(flags.first), flags.cases):
        if time.process_time() > deadline:
            break
        signal.setitimer(signal.ITIMER_PROF, SECONDS_A_CASE)
        signal.alarm(20 * SECONDS_A_CASE)  # A case that waits uses no processor time.
        try:
            with tempfile.TemporaryDirectory() as folder:
                outcomes[run_case(number, Path(folder))] += 1
        except (Exception, Hang) as error:
            outcomes["FAULT"] += 1
            place = traceback.extract_tb(error.__traceback__)[-2 if isinstance(error, Hang) else -1]
            where = f"{Path(place.filename).name}:{place.lineno}"
            print(f"case {number}: {where}: {error!r:.200}", flush=True)
    signal.setitimer(signal.ITIMER_PROF, 0)
    signal.alarm(0)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(f"{time.process_time():.0f} s of processor time")
    print(f"{outcomes.total():,} cases, peak memory {peak} MB: {dict(sorted(outcomes.items()))}")
    return int("FAULT" in outcomes)
