"""Three digits circle in a scene. Focus visits them in turn, and a working memory keeps what is where."""

import sys

import numpy as np
from digits import images, labels

import ranvier

SIDE, STEPS, SHOWN = 64, 400, [0, 1, 4]  # the numbers of the images

angles = np.linspace(0, np.pi, STEPS)[:, None] + np.arange(3) * 2 * np.pi / 3
centres = np.rint(SIDE / 2 + 20 * np.stack([np.cos(angles), np.sin(angles)], axis=-1)).astype(int)
frames = np.zeros((STEPS, SIDE, SIDE))
for frame, places in zip(frames, centres, strict=True):
    for image, (x, y) in zip(images[SHOWN], places, strict=True):
        frame[y - 4 : y + 4, x - 4 : x + 4] = image.reshape(8, 8)

net = ranvier.Network()
net.add_input("scene", (SIDE, SIDE), real=True)
net.add_operator("gaze", "focus", "scene", method="kmeans", clusters=3, max_clusters=3, interval=5)
# The glimpse is the 10 x 10 pixels round the gaze, which runs from -1 to 1.
net.add_operator("unrounded", "polynomial", "gaze", a0=SIDE / 2, a1=SIDE / 2)
net.add_operator("pixel", "quantize", "unrounded")
net.add_operator("strides", "constant", values=[1, SIDE, 0])
net.add_operator("centre", "dot", "pixel", "strides")
net.add_operator("window", "constant", values=np.add.outer(SIDE * np.arange(-5, 5), np.arange(-5, 5)))
net.add_operator("indices", "combine", "window", "centre")
net.add_operator("glimpse", "gather", "scene", "indices")
net.add_operator("memory", "working_memory", "glimpse", "gaze", capacity=8, threshold=0.2, recent_first=False)
net.add_probe("slot", "memory.slot")
net.add_probe("pixel", "pixel.out")

with ranvier.open(net, *sys.argv[1:]) as session:
    found = session.step(STEPS, scene=frames)
    positions = (session.get("memory.positions")[:, :2] + 1) * SIDE / 2

slots = found["slot"][:, 0].astype(int)
looked_at = np.linalg.norm(centres - found["pixel"][:, None, :2], axis=2).argmin(axis=1)
print("slot  sightings  of digits  remembered at  now at")
for slot in np.unique(slots[1:]):  # in step 1 the gaze is on the empty centre
    objects = np.unique(looked_at[slots == slot])
    place, digits = np.rint(positions[slot]).astype(int), labels[SHOWN][objects]
    print(f"{slot:4}  {(slots == slot).sum():9}  {digits!s:>9}  {place!s:>13}  {centres[-1, objects[0]]}")
