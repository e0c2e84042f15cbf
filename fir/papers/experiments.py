"""Every experiment, in the papers' order. Each is seeded and independent."""

from collections.abc import Callable

from fir.papers import dependence, markov, propositions, theorems, two_samples
from fir.papers.claims import Experiment

EXPERIMENTS: dict[str, Callable[[], Experiment]] = {
    "limits-example-1": propositions.run_example_1,
    "limits-theorem-1": theorems.run_theorem_1,
    "limits-theorem-2": theorems.run_theorem_2,
    "limits-proposition-1": propositions.run_proposition_1,
    "limits-proposition-2": propositions.run_proposition_2,
    "limits-markov-chain": markov.run_markov_chain,
    "guidelines-example-1": two_samples.run_example_1,
    "guidelines-example-2": two_samples.run_example_2,
    "guidelines-example-2-star": two_samples.run_example_2_star,
    "guidelines-example-3": dependence.run_example_3,
    "guidelines-example-4": dependence.run_example_4,
}
