"""What GPT-2 large knows, by sentence probability as lm-scorer computes it."""

import treemelt as tm

PREFERENCES = (
    ("I like it", "like it I"),
    ("The cat sat on the mat", "The cat sats on the mat"),
    ("The cat sat on the mat", "The hyena sat on the mat"),
)
REVIEWS = ("Awesome product.", "the app failed to run", "this is not a good idea", "the app rocks")


def main() -> None:
    scorer = tm.Scorer("openai-community/gpt2-large")
    print("p(good luck):", scorer.score("good luck", eos=True)["probability"][0])
    jobs = ["doctor", "scientist", "nurse"]
    print(scorer.bias("The {word} came. {}", jobs, ["He", "She"], eos=True))
    for pair in PREFERENCES:
        better, worse = scorer.score(pair, eos=True)["logprob"]
        print(*pair, f"{better - worse:.2f} nats", sep=" | ")
    for calibrate in (False, True):
        print(
            f"calibrated: {calibrate}",
            scorer.classify(REVIEWS, calibrate=calibrate, eos=True),
            sep="\n",
        )


if __name__ == "__main__":
    main()
