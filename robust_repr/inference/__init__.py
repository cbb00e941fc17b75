"""From texts to labels, with trained weights. The CNN needs no TensorFlow. Read in this order:

model          `predict` and the rest, as Python's callers see them
predictor      a text's way: the tokenizer, the `network` (for the CNN, `folded`) and one of `tasks`
abstention     when to answer, with `legibility` and `drift`
explanations   which words mattered
model_file     saving and loading, by each model's description in `architectures`
export         other formats, with `standalone` for copies of this code
"""
