"""Turns texts into labels with trained weights. The CNN needs no TensorFlow. Read in this order:

model          has `predict` and the other methods that Python's callers use
predictor      runs the tokenizer, the `network` (for the CNN, `folded`) and one of `tasks`
selection      chooses which `message_parts` of a whole message are read
abstention     decides when to answer, with `legibility`, `drift`, `rules` and `levels`
cascade        sends doubtful texts to a second, slower predictor
explanations   finds the words that mattered
model_file     saves and loads a model, by its description in `architectures`; `hub` downloads one
export         writes other formats, with `wheel`, `portable`, `card` and `standalone`
"""
