"""Binds each digit's picture and label into a record, stores all in one hash memory, and recalls them."""

import sys

import numpy as np
from digits import images, labels

import ranvier

RECORDS, LENGTH, CELLS = 100, 1024, 2**18

net = ranvier.Network(seed=1)
net.add_input("pixels", 64, real=True)
net.add_input("label", 1, real=True)  # a row of the code book, where 0 is the empty symbol
net.add_input("addresses", LENGTH, real=True)

symbols = {"count": 11, "size": LENGTH}
net.add_operator("looks", "codebook", count=3, size=LENGTH, group=1, symbol=1)
net.add_operator("means", "codebook", count=3, size=LENGTH, group=1, symbol=2)
net.add_operator("picture", "random_map", "pixels", size=LENGTH, mode="orthonormal", normalize="columns")
net.add_operator("name", "codebook", "label", **symbols)
net.add_operator("bound_picture", "bind", "picture", "looks", normalize=True)
net.add_operator("bound_name", "bind", "name", "means")
net.add_operator("record", "combine", "bound_picture", "bound_name")
net.add_operator("memory", "hash_memory", "record", "addresses", size=CELLS, symbol_size=LENGTH)

net.add_operator("recalled", "gather", "memory", "addresses")
net.add_operator("noisy_name", "unbind", "recalled", "means")
net.add_operator("likeness", "codebook", "noisy_name", mode="compare_all", **symbols)
net.add_operator("answer", "reduce", "likeness", mode="argmax")
net.add_operator("noisy_picture", "unbind", "recalled", "looks")
net.add_operator(
    "seen", "random_map", "noisy_picture", size=64, mode="orthonormal", normalize="columns", decode=True
)
net.add_probe("answer", "answer.out")
net.add_probe("seen", "seen.out")

pictures = images[:RECORDS].astype(float)
hashes = np.random.default_rng(1).integers(CELLS, size=(RECORDS, LENGTH))
with ranvier.open(net, *sys.argv[1:]) as session:
    session.step(RECORDS, pixels=pictures, label=labels[:RECORDS] + 1, addresses=hashes)
    found = session.step(RECORDS, addresses=hashes)  # the record is now empty, so nothing more is stored

seen = found["seen"]
cosines = (seen * pictures).sum(axis=1) / np.linalg.norm(seen, axis=1) / np.linalg.norm(pictures, axis=1)
print(f"{(found['answer'][:, 0] == labels[:RECORDS] + 1).sum()} of {RECORDS} labels are recalled")
print(f"A recalled picture's cosine with its original is {cosines.mean():.2f}. The first, before and after:")
for rows in zip(pictures[0].reshape(8, 8), seen[0].reshape(8, 8), strict=True):
    shades = [
        np.clip(row / whole.max() * 5, 0, 4) for row, whole in zip(rows, (pictures[0], seen[0]), strict=True)
    ]
    print(*("".join(2 * " .+*#"[int(shade)] for shade in row) for row in shades), sep="    ")
