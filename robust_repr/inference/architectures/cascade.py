"""`--model=cascade`: the CNN, with a frozen encoder as its `SecondStage`."""

from robust_repr.inference.architectures.cnn import CNN
from robust_repr.inference.architectures.encoder import FrozenEncoder


class Cascade(CNN):
    name = "cascade"
    presets = FrozenEncoder.presets
    requirements = FrozenEncoder.requirements
    has_second_stage = True
