"""Write the regex example's test list: `python generate_tests.py [COUNT] > tests.txt`."""

import random
import shlex
import sys

WORDS = ["ab", "abc", "Bad", "cab", "42", "7", "x_1", "a.b", "(c)", "DAB", "2024", "bb"]
ATOMS = [*"abcabc47 .", r"\d", r"\w", r"\s", r"\W", r"\.", "[a-c]", "[^ab]", r"[\d_]", "[B-D]"]
ANCHORS = ["^", "$", r"\b", r"\B"]
REPEATS = ["*", "+", "?", "*?", "+?", "{2}", "{1,3}", "{2,}"]
MISTAKES = ["(", ")", "[a", "a{3,1}", "a{", "[z-a]", "|*", "\\", "b{99}"]
OPTIONS = [["-i"], ["-c"], ["-v"], ["-n"], ["-o"], ["-s", "<&>"], ["-s", r"\1-\0"]]


def piece(rng: random.Random, depth: int) -> str:
    kind = rng.random()
    if kind < 0.08:
        return rng.choice(ANCHORS)
    atom = f"({pattern(rng, depth + 1)})" if kind < 0.2 and depth < 2 else rng.choice(ATOMS)
    return atom + (rng.choice(REPEATS) if rng.random() < 0.3 else "")


def pattern(rng: random.Random, depth: int = 0) -> str:
    branches = 2 if rng.random() < 0.2 else 1
    return "|".join(
        "".join(piece(rng, depth) for _ in range(rng.randint(1, 3))) for _ in range(branches)
    )


def command_line(rng: random.Random) -> str:
    options = [word for option in rng.sample(OPTIONS, rng.choice([0, 1, 1, 2])) for word in option]
    regex = pattern(rng) + (rng.choice(MISTAKES) if rng.random() < 0.06 else "")
    if rng.random() < 0.1:
        return shlex.join([*options, regex]) + " < lines.txt"
    texts = [" ".join(rng.choices(WORDS, k=rng.randint(1, 4))) for _ in range(rng.randint(1, 2))]
    return shlex.join([*options, regex, *texts])


def main() -> None:
    rng = random.Random(2016)
    print("# Written by generate_tests.py: the arguments of one test a line.")
    for _ in range(int(sys.argv[1]) if len(sys.argv) > 1 else 3000):
        print(command_line(rng))


if __name__ == "__main__":
    main()
