# One channel: Lévy NMF, with the faster of its two safe updates.
method: levy-nmf
update: me
window: 93ms
