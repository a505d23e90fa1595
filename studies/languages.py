"""The claim of Marchisio and others (2024) that language confusion grows with temperature."""

import numpy as np

import treemelt as tm
from studies.figures import estimate
from treemelt.analysis.phases import phases
from treemelt.stats.intervals import Estimate

MODEL, GRID, SAMPLES, TOKENS = "HuggingFaceTB/SmolLM3-3B", "0.4:1.6:0.4", 4, 48
COOL, WARM = 0.4, 1.2
PROMPTS = (
    "¿Por qué el cielo es azul?",
    "Explica cómo se prepara una tortilla de patatas.",
    "Escribe un cuento breve sobre un perro perdido.",
    "¿Qué ventajas tiene viajar en tren?",
    "Describe tu ciudad favorita.",
    "Dame un consejo para dormir mejor.",
    "¿Para qué sirven las bibliotecas públicas?",
    "Escribe una carta para dar las gracias a una amiga.",
)


def main() -> None:
    prompts = [{"prompt": prompt, "language": "es"} for prompt in PROMPTS]
    run = tm.sample(
        MODEL, prompts, GRID, SAMPLES, max_tokens=TOKENS, no_thinking=True, out="runs/spanish"
    )
    (part,) = run.results.slices.values()
    for name in ("confusion_rate", "loop_rate", "melt_rate", "non_word_rate"):
        curve = part.curve(name)
        for index, at in enumerate(curve.x):
            print(f"{name} at T = {at:g}: {estimate(curve.at(index))} of {curve.n[index]} texts")
    curve = part.curve("confusion_rate")
    cool, warm = (int(abs(curve.x - at).argmin()) for at in (COOL, WARM))
    bounds = np.quantile(curve.draws[:, warm] - curve.draws[:, cool], [0.025, 0.975])
    rise = Estimate(curve.value[warm] - curve.value[cool], *bounds)
    print(f"From T = {COOL} to {WARM}, confusion changes by {estimate(rise)}")
    print("Phases:", ", ".join(f"{phase.name} from {phase.start:.2f}" for phase in phases(part)))
    advice = run.recommend("diverse")
    print(f"Use T = {advice['temperature']}. {advice['reason']}")


if __name__ == "__main__":
    main()
