"""From text to ids. Exports carry this package, so it imports only `data.tokens` of ours.

`tokenizers` lists the tokenisers. Tokeniser 2 is `reader`, which runs `normalise` and then the
compiled stages of `spelling`; `mixing` makes it a tokenizer, whose ids are those of `codes`.
"""
