# One channel: NMF under the Kullback-Leibler cost.
method: nmf
divergence: kl
window: 93ms
