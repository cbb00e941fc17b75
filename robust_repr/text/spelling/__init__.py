"""The stages of tokeniser 2, from a text's characters to its codes. Read from the top down:

    passages     one text: its chunks, their cache, and what neighbours change
    chunks       a stretch between two spaces, through the next three stages
    scanning     a chunk into tokens
    speller      a token into weighted readings, with `words` and `search`
    rows         a reading into rows of the word table
    strings      the workspace that they all write to
    tables       what they all look up, made from a `Lexicon` with `characters` and `keys`
    compiling    how the same source runs with Numba or without

A kernel here is a function that can be compiled. Throughout, `t` is the `Tables` and
`w` the `Workspace`. A string is a whole number: its place in the workspace.
A cost is an improbability in nats.
"""
