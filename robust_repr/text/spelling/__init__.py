"""The speller of tokenizer 2, from a text's characters to its codes. docs/speller.md explains it.

The stages, from the outside in:

    output       the entry point: reads a batch of texts, and writes the result
    passages     reads one text: cuts it into chunks, and lets neighbours affect each other
    markup       finds the texts that need `normalise`, and splits hashtags
    chunks       reads one stretch between spaces into the `cache`
    scanning     cuts a chunk into tokens
    speller      chooses a token's weighted readings among its `candidates`
    candidates   lists what a token may stand for, with `disguises`, `search` and `words`
    rows         turns readings into rows of the word table

The data that they share:

    tables       read-only facts on words and characters, built with `characters` and `keys`
    cache        the chunks that one thread has read
    scratch      one thread's temporary space, and `strings`, the operations on strings
    records      how these blocks of memory are declared

Functions marked `@kernel` run both as Python and compiled; see `text/compiling.py`.
A cost is an improbability in nats: −ln of a probability. Lower is likelier.
"""
