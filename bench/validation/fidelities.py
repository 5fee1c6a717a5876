"""Runs at flow and sampled fidelity beside runs of every packet, on random scenarios."""

import statistics
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from runs import measure, weft_run

from validation.claims import Between, Claim, Findings, Section, Table
from validation.random_scenarios import DESIGNS, draw_fault, draw_scenario
from validation.simulator import Settings, Simulator, toml

SMALL = range(2640, 2970)
LARGE = range(3000, 3011)
FLOW, SAMPLED, FORCED = "`flow`", "`sampled`", "`sampled`, never run whole"
WAYS: dict[str, Settings] = {
    FLOW: {"fidelity": "flow"},
    SAMPLED: {"fidelity": "sampled"},
    FORCED: {"fidelity": "sampled", "sampling.whole_if_cheaper": False},
}


@dataclass(frozen=True)
class Answer:
    """Times and estimates are by job."""

    times: list[float]
    estimates: list[float]
    is_whole: bool


@dataclass(frozen=True)
class Case:
    design: str
    has_fault: bool
    packets: Answer
    answers: dict[str, Answer]

    def error(self, way: str) -> float:
        pairs = zip(self.answers[way].times, self.packets.times, strict=True)
        return max(abs(ours / true - 1) for ours, true in pairs)

    def is_inside(self, way: str) -> bool:
        answer = self.answers[way]
        jobs = zip(answer.times, answer.estimates, self.packets.times, strict=True)
        return all(max(ours / true, true / ours) - 1 <= estimate + 1e-9 for ours, estimate, true in jobs)


def answer_of(weft: Simulator, design: str, settings: Settings) -> Answer:
    assignments = [f"{key}={toml(value)}" for key, value in settings.items()]
    result = measure(weft_run(weft.weft, "--design", design, settings=assignments)).result()
    jobs = result["jobs"]
    estimates = [job["sampled"]["error"] if job["sampled"] else 0 for job in jobs]
    return Answer([job["time_us"] for job in jobs], estimates, not any(estimates))


def cases_of(weft: Simulator, seed: int) -> list[Case]:
    """A small scenario runs on two designs, so that there is a pair to rank."""
    is_large = seed in LARGE
    settings = dict(draw_scenario(seed, (512,)) if is_large else draw_scenario(seed))
    first = seed // 2 if not is_large else seed
    second = first + 1 + seed // (2 * len(DESIGNS)) % (len(DESIGNS) - 1)
    designs = [DESIGNS[each % len(DESIGNS)] for each in ([first] if is_large else [first, second])]
    if seed % 2:
        healthy = max(answer_of(weft, designs[0], {**settings, **WAYS[FLOW]}).times)
        settings.update(draw_fault(seed, settings["cluster.gpus"], healthy))
    return [
        Case(
            design,
            seed % 2 == 1,
            answer_of(weft, design, settings),
            {name: answer_of(weft, design, {**settings, **way}) for name, way in WAYS.items()},
        )
        for design in designs
    ]


def rankings(pairs: list[list[Case]], way: str) -> list[bool]:
    """For each pair whose first jobs differ by more than their estimates: whether packets order it alike."""
    alike = []
    for one, other in pairs:
        (a, b), (error_a, error_b) = zip(
            *((each.answers[way].times[0], each.answers[way].estimates[0]) for each in (one, other)),
            strict=True,
        )
        if abs(a - b) > a * error_a + b * error_b:
            alike.append((a > b) == (one.packets.times[0] > other.packets.times[0]))
    return alike


def distribution(name: str, way: str, cases: list[Case]) -> list[str]:
    errors = sorted(case.error(way) for case in cases)
    points = [errors[(len(errors) - 1) * percent // 100] for percent in (50, 75, 90, 99, 100)]
    estimate = statistics.median(max(case.answers[way].estimates) for case in cases)
    inside = statistics.mean(case.is_inside(way) for case in cases)
    whole = statistics.mean(case.answers[way].is_whole for case in cases)
    return [
        name,
        str(len(cases)),
        *(f"{each:.1%}" for each in [*points, estimate]),
        f"{inside:.0%}",
        f"{whole:.0%}",
    ]


def claims(way: str, median: float, pairs: list[list[Case]], cases: list[Case]) -> Findings:
    errors = [case.error(way) for case in cases]
    yield Claim(f"{way}: median error", Between(most=median), statistics.median(errors), "%", 0)
    inside = statistics.mean(case.is_inside(way) for case in cases)
    yield Claim(f"{way}: runs inside their own estimate", Between(least=0.9), inside, "%", 0)
    alike = rankings(pairs, way)
    what = f"{way}: pairs that differ by more than their estimates, ranked alike"
    cause = "The pair is an incast in which a spine slows down, and both runs are outside their estimates"
    yield Claim(what, len(alike), sum(alike), "", 0, cause if way == FLOW else "")


def both_ways(weft: Simulator) -> Findings:
    with ThreadPoolExecutor(2) as pool:
        pairs = list(pool.map(lambda seed: cases_of(weft, seed), SMALL))
        large = [case for cases in pool.map(lambda seed: cases_of(weft, seed), LARGE) for case in cases]
    small = [case for pair in pairs for case in pair]
    yield from claims(FLOW, 0.05, pairs, small + large)
    yield from claims(SAMPLED, 0.02, pairs, small + large)
    worst = max(case.error(SAMPLED) for case in small + large)
    yield Claim(f"{SAMPLED}: largest error", Between(most=0.15), worst, "%", 0)

    def among(belongs: Callable[[Case], bool]) -> list[Case]:
        return [case for case in small if belongs(case)]

    groups = {
        "healthy": among(lambda case: not case.has_fault),
        "with a fault": among(lambda case: case.has_fault),
        "512 GPUs": large,
    }
    header = [
        "Runs",
        "Count",
        "Median error",
        "75%",
        "90%",
        "99%",
        "Largest",
        "Median estimate",
        "Inside it",
        "Run whole",
    ]
    yield Table(
        header, [distribution(f"{way}, {name}", way, cases) for way in WAYS for name, cases in groups.items()]
    )
    by_design = {design: [case for case in small if case.design == design] for design in DESIGNS}
    yield Table(
        header[:-1],
        [distribution(f"{FLOW}, `{name}`", FLOW, cases)[:-1] for name, cases in by_design.items()],
    )


SECTIONS = [
    Section(
        "fidelities",
        "Flow and sampled runs",
        f"{len(SMALL)} random scenarios of 8 to 64 GPUs, each on two designs, and {len(LARGE)} of 512 GPUs on one. They "
        "have one or two jobs: models, collectives, permutations and incasts. Every other one has a link or a spine that "
        "dies, flaps, slows or loses packets. A run's error is that of its worst job against a run of every packet, and "
        "it is inside its estimate if neither time exceeds the other by more. The transport's model and the "
        "estimates were set on other seeds. Most scenarios this small are run whole by default, so the last rows "
        "of the first table turn `sampling.whole_if_cheaper` off, to show what samples alone give.",
        both_ways,
        "Target",
    )
]
