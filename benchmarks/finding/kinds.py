"""Makes ``backbones/kinds.npz`` with SigLIP's text tower, from the two lists here and no other data.

python -m benchmarks.finding.kinds FILE
"""

import sys

import numpy as np

from findspot.backbones.siglip import TextTower, on_word_axes, telling

ORDINARY = (
    "person, man, woman, child, pedestrian, cyclist, football player, surfer, swimmer, skier, runner, worker, "
    "soldier, crowd, bicycle, motorcycle, scooter, car, van, truck, bus, train, tractor, pickup truck, suv, taxi, "
    "trailer, excavator, tram, boat, ship, yacht, sailboat, kayak, jet ski, airplane, helicopter, dog, cat, horse, "
    "cow, sheep, bird, deer, pig, goat, bear, elephant, fox, duck, fish, insect, tree, flower, bush, rock, house, "
    "roof, building, shed, barn, warehouse, bridge, tent, swimming pool, solar panel, wind turbine, pylon, "
    "shipping container, chair, table, sofa, bed, bench, lamp, door, window, bag, suitcase, umbrella, backpack, "
    "hat, jacket, stroller"
)
"""Kinds with many members, which SigLIP hardly tells apart."""
MARKED = "logo, sign, emblem, text, poster, label, landmark, toy, product"
"""Kinds whose members it knows by name or by design."""


def main():
    tower = TextTower("int8")

    def embedded(kinds):
        texts = [f"a photo of a {kind}" for kind in kinds.split(", ")]
        return telling(on_word_axes(np.stack([*map(tower.embed, texts)]))).astype("<f2")

    np.savez(sys.argv[1], ordinary=embedded(ORDINARY), marked=embedded(MARKED))


if __name__ == "__main__":
    main()
