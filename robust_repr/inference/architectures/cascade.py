"""`--model=cascade`: the CNN, which a `Cascade` joins to a frozen sentence encoder."""

from .cnn import CNN
from .encoder import FrozenEncoder


class CascadedCNN(CNN):
    name = "cascade"
    presets = FrozenEncoder.presets
    requirements = FrozenEncoder.requirements
