# One channel: Cauchy NMF.
method: cauchy-nmf
window: 93ms
