"""`--model=cascade`: the CNN, which a `Cascade` joins to a frozen sentence encoder."""

from robust_repr.inference.architectures.cnn import CNN
from robust_repr.inference.architectures.encoder import FrozenEncoder


class CascadedCNN(CNN):
    name = "cascade"
    presets = FrozenEncoder.presets
    requirements = FrozenEncoder.requirements
