"""Cases in which the answer is known, and unflattering to the newer designs or to a rule of thumb."""

from validation.claims import CLOSE, Between, Claim, Findings, Section
from validation.mrc_paper import ALL_REDUCE, CLUSTER_B
from validation.simulator import Simulator, cluster, flows
from validation.training import slowdown_without_a_port


def expectations(weft: Simulator) -> Findings:
    ring = (cluster(16, 400, 4), ALL_REDUCE)
    what = (
        "Spraying gains nothing on a ring in rack order, which has one flow a leaf: time of `{}` over `roce`"
    )
    for design in ("mrc", "dlb"):
        ours = weft.run(design, *ring).time_us / weft.run("roce", *ring).time_us
        yield Claim(what.format(design), Between(least=1), ours, "", 0)
    single = weft.run_for(1000, "roce", CLUSTER_B, {"fabric.planes": 8}, flows((0, 32))).settled_gbps()[0]
    yield Claim("Single-path RoCE on 8 planes gets an eighth of an 800G NIC", 100, single, "Gb/s", CLOSE)
    what = "A lost NIC port of 8 slows the training step above by less than an eighth, even without overlap"
    yield Claim(what, Between(most=0.125), slowdown_without_a_port(weft, 8, overlap=False), "gain", 0)


SECTIONS = [Section("expected", "Known answers", "These follow from the topology.", expectations, "Expected")]
