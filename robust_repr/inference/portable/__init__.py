"""The portable export: a CNN as a standard `tokenizer.json` and `model.onnx`, without our code.

Read in this order:

folder         builds the model, runs it and writes its files
normalizer     the text cleaning and word splitting of `tokenizer.json`
vocabulary     the tokens, and the rows of the embedding table that each token stands for
misspellings   which misspellings are worth a token
narrowing      how many columns the embedding table needs
graph          the CNN in standard ONNX operators
"""
