"""The seed of a text's noise, which depends on nothing but the seed, the noise and the text."""

import hashlib
from random import Random


def reseed(rng: Random, seed: int, name: str, text: str) -> None:
    key = f"{seed}\0{name}\0{text}".encode("utf-8", "surrogatepass")
    rng.seed(int.from_bytes(hashlib.blake2b(key, digest_size=16).digest()))
