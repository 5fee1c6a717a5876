"""The papers of HPCC and REPS."""

from statistics import mean

from validation.claims import Between, Claim, Findings, NotRun, Section, Table
from validation.simulator import Settings, Simulator, cluster, flows

SHORT_FLOW_BYTES = 120_000
CONTROLLERS = {"HPCC": "hpcc", "DCTCP": "roce", "TIMELY": "roce", "DCQCN": "roce"}


def fat_tree(weft: Simulator) -> Settings:
    """Five pods of four ToRs with 16 hosts each, and 16 cores, as an ns-3 topology."""
    links = [(host, 320 + host // 16, 100) for host in range(320)]
    for switch in range(20):
        links += [(320 + switch, 340 + switch // 4 * 4 + n, 400) for n in range(4)]
        links += [(340 + switch, 360 + switch % 4 * 4 + n, 400) for n in range(4)]
    lines = [f"376 56 {len(links)}", " ".join(map(str, range(320, 376)))]
    path = weft.scratch / "fat-tree.txt"
    path.write_text("\n".join(lines + [f"{a} {b} {gbps}Gbps 1us 0" for a, b, gbps in links]) + "\n")
    return {
        "fabric.file": str(path),
        "fabric.switch_buffer": "32MB",
        "fabric.switch_delay": "0ns",
        "transport.mtu": 1024,
    }


def short_flow_tails(weft: Simulator, name: str, job: Settings) -> dict[str, float]:
    controller = {"transport.congestion_control": name.lower()}
    groups = weft.run(CONTROLLERS[name], fat_tree(weft), controller, job).job["slowdown_by_size"]
    short = [group for group in groups if group["largest_bytes"] <= SHORT_FLOW_BYTES]
    return {key: mean(group[key] for group in short) for key in ("p95", "p99")}


def hpcc(weft: Simulator) -> Findings:
    incast = {"job.0": {"flows": [{"src": 16 * n, "dst": 1, "size": "16MB"} for n in range(1, 17)]}}
    watch = weft.run("hpcc", fat_tree(weft), incast, watch="n320,h1").result["watch"][0]
    queues = sorted(step["queue_bytes"] / 1000 for step in watch["samples"])
    what = "HPCC, 95th percentile of a 16-to-1 incast's queue"
    yield Claim(what, Between(most=4), queues[len(queues) * 95 // 100], "kB")
    if weft.samples is None:
        yield NotRun("Flows at 30% load", "SKIPPED: give `--samples`")
        return
    rows = []
    for title, file in [("WebSearch", "websearch.csv"), ("Hadoop", "FB_Hadoop_Inter_Rack_FlowCDF.csv")]:
        sizes = str(weft.samples / "flow-size-cdf" / file)
        job = {"job.0": {"pattern": "poisson", "cdf": sizes, "load": "30%", "duration": "15ms"}}
        tails = {name: short_flow_tails(weft, name, job) for name in CONTROLLERS}
        for better, worse in [("HPCC", "DCTCP"), ("DCTCP", "TIMELY"), ("DCTCP", "DCQCN")]:
            what = f"{title}, 95th percentile under {worse} over that under {better}"
            yield Claim(what, Between(least=1), tails[worse]["p95"] / tails[better]["p95"], "", 0)
        rows += [
            [f"{title}, {key}", *(f"{each[key]:.2f}" for each in tails.values())] for key in ("p95", "p99")
        ]
    yield Table(["Slowdown of short flows", *CONTROLLERS], rows)


def reps(weft: Simulator) -> Findings:
    fabric = {
        "fabric.tiers": 3,
        "fabric.leaf_up": 4,
        "fabric.spines": 4,
        "fabric.link_delay": "500ns",
        "fabric.switch_delay": "500ns",
        "fault.0": {"kind": "slow", "rate": "200Gbps", "link": ["p0.t0.0", "p0.t1.0"]},
    }
    case = (cluster(128, 400, 4), fabric, flows(*((host, host + 64) for host in range(4)), size="32MiB"))
    recycled, oblivious = (
        weft.run("uet", *case, {"transport.path_selection": name}).time_us for name in ("reps", "oblivious")
    )
    yield Claim("REPS", 799, recycled, "us")
    yield Claim("Oblivious spraying", 1400, oblivious, "us")
    yield Claim("The gain of REPS", 1400 / 799 - 1, oblivious / recycled - 1, "gain")


SECTIONS = [
    Section(
        "hpcc",
        "The HPCC paper",
        "Li et al., SIGCOMM 2019: 320 hosts of 100 Gb/s under a fabric of 400 Gb/s, with links of 1 us. Flows "
        "arrive for 15 ms at 30% load. A short flow has up to 120 kB, and its figures are means over the groups "
        "of `slowdown_by_size`. The paper's order and its queue are from memory, as we have only its code.",
        hpcc,
    ),
    Section(
        "reps",
        "The REPS paper",
        "Bonato et al., arXiv 2407.21625, with the set-up of its artifact: four flows of 32 MiB leave one leaf "
        "by four uplinks of 400 Gb/s, of which one runs at half its rate. Ours runs NSCC, and theirs a variant "
        "of DCTCP.",
        reps,
    ),
]
