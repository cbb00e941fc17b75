"""The paper's method for any Keras model, whether or not it reads text. Read in this order:

regularizer   `RobustRegularizer`, whose `train_step` is Equation 1
penalties     what it adds to the loss, from a `probe` of the layers that `layer_paths` finds
lazy_adam     an optimiser for large embedding tables

`keras_internals` holds every private name of Keras that these rely on.
"""
