"""Denoise, restore, compress and synthesize NumPy arrays with the natprior program.

An image has two axes, or more for a stack, whose pages come first. `channel_axis` names the axis of
its colours or bands. Results keep the type and the shape of their input.

A further keyword is a flag of the command of the same name, with underscores for dashes:
`strength=0.5` is `--strength 0.5`, and `lossless=True` is `--lossless`. `progress=True` shows how
far a long call has come; a function in its place is given each such line.
"""

from ._estimators import ICA, ISA
from ._images import compress, decompress, denoise, estimate_noise, merge, restore, synth, synth_maps, train
from ._program import NatpriorError, NatpriorWarning

__all__ = [
    "ICA",
    "ISA",
    "NatpriorError",
    "NatpriorWarning",
    "compress",
    "decompress",
    "denoise",
    "estimate_noise",
    "merge",
    "restore",
    "synth",
    "synth_maps",
    "train",
]
