"""Turns text into ids. Exported models include this package, so it imports only `data.tokens`.

`registry` lists the tokenizers. Tokenizer 2 is `mixing`, whose ids are the codes of `codes`. It
uses `reader`, which runs `normalise` and then the speller in `spelling`. `compiling` wraps Numba.
"""
