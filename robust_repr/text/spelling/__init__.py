"""The speller of tokenizer 2, from a text's characters to its codes. docs/speller.md explains it.

The stages, from the outside in:

    output       the entry point: reads a batch of texts, and writes the result
    passages     reads one text: cuts it into chunks, and lets neighbours affect each other
    markup       finds the texts that need `normalise`, and splits hashtags
    chunks       reads one stretch between spaces into the `cache`
    scanning     cuts a chunk into tokens
    speller      chooses a token's weighted corrections among its `candidates`
    candidates   lists what a token may stand for, with `disguises`, `search` and `words`
    rows         turns chosen candidates into rows of the embedding table

The data that they share:

    tables       read-only facts on words and characters, built with `characters` and `keys`
    cache        the chunks that one thread has read
    scratch      one thread's temporary space, and `strings`, the operations on strings
    records      how these blocks of memory are declared

Functions marked `@kernel` run both as Python and compiled; see `text/compiling.py`.
A chunk is a run of text between spaces. A reading is a candidate correction of a token. A key is a
word's lower-case form. A code is a token id that packs an embedding row and a weight.
A cost is an improbability in nats: −ln of a probability. Lower is likelier.
"""
