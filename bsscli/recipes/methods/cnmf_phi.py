"""CNMF-phi: the solver of complex NMF, with weight on unwrapping and repetition."""

from bsscli.recipes.methods.cnmf import separate

__all__ = ["separate"]
