"""`--model=cascade`: the CNN, which a `Cascade` joins to a frozen sentence encoder."""

from .cnn import CNN
from .encoder import FrozenEncoder


class CascadedCNN(CNN):
    """The first stage of a cascade. It is a CNN that also needs the encoder's libraries."""

    name = "cascade"
    presets = FrozenEncoder.presets
    requirements = FrozenEncoder.requirements
