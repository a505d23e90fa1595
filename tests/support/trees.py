import random

from treemelt import Forest


def random_brackets(rng, nodes, labels="ABC"):
    if nodes == 1:
        return f"({rng.choice(labels)} {rng.choice('xyz')})"
    cuts = sorted(rng.sample(range(1, nodes - 1), rng.randint(0, min(nodes - 2, 3))))
    sizes = [b - a for a, b in zip([0, *cuts], [*cuts, nodes - 1], strict=True)]
    return (
        f"({rng.choice(labels)} {' '.join(random_brackets(rng, size, labels) for size in sizes)})"
    )


def random_forest(count, largest, seed=0):
    rng = random.Random(seed)
    return Forest.from_brackets(random_brackets(rng, rng.randint(1, largest)) for _ in range(count))
