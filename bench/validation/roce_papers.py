"""Measurements of RoCE: the DCQCN paper's, Meta's, and others'."""

from statistics import mean, median

from validation.claims import CLOSE, Between, Claim, Findings, NotRun, Section
from validation.mrc_paper import ALL_REDUCE, SMALL_RING, one_way_us
from validation.simulator import Settings, Simulator, cluster, flows

AT_40G = {"fabric.switch_buffer": "12MB", "transport.mtu": 1024}
PUBLISHED_DCQCN = {"transport.congestion_control": "dcqcn-published"}


def test_bed(weft: Simulator) -> Settings:
    """Four ToRs of five hosts, two pairs of leaves and two spines, as an ns-3 topology."""
    links = [(host, 20 + host // 5) for host in range(20)]
    for n in range(8):
        links += [(20 + n // 2, 24 + n // 4 * 2 + n % 2), (24 + n // 2, 28 + n % 2)]
    lines = [f"30 10 {len(links)}", " ".join(map(str, range(20, 30)))]
    path = weft.scratch / "test-bed.txt"
    path.write_text("\n".join(lines + [f"{a} {b} 40Gbps 1us 0" for a, b in links]) + "\n")
    return {"fabric.file": str(path), **AT_40G}


def dcqcn(weft: Simulator) -> Findings:
    for senders in (2, 19):
        incast = {"job.0": {"pattern": "incast", "size": "2GiB"}}
        one_switch = cluster(senders + 1, 40, senders + 1)
        outcome = weft.run_for(
            260_000, "roce", one_switch, AT_40G, PUBLISHED_DCQCN, incast, watch="p0.t0.0,h0"
        )
        steps = [step for step in outcome.result["watch"][0]["samples"] if step["start_us"] >= 200_000]
        what = f"{senders}-to-1 incast"
        rate, queue = (mean(step[key] for step in steps) for key in ("sent_gbps", "queue_bytes"))
        yield Claim(f"{what}, rate on the wire", Between(least=39), rate, "Gb/s", CLOSE)
        yield Claim(f"{what}, mean queue", Between(most=100), queue / 1000, "kB", CLOSE)

    bed = test_bed(weft)

    def with_pfc(pairs: list[tuple[int, int]], seeds: int) -> list[list[float]]:
        return [
            weft.run_for(6000, "roce-pfc", bed, flows(*pairs), {"seed": n + 1}).settled_gbps()
            for n in range(seeds)
        ]

    def with_dcqcn(pairs: list[tuple[int, int]]) -> list[float]:
        return weft.run_for(60_000, "roce", bed, PUBLISHED_DCQCN, flows(*pairs)).settled_gbps()

    unfair = [(16, 15), (0, 15), (5, 15), (10, 15)]
    best_local = max(rates[0] for rates in with_pfc(unfair, 7))
    yield Claim("PFC alone, the local one of four senders at its best, 7 seeds", 20, best_local, "Gb/s")
    rates = with_dcqcn(unfair)
    yield Claim("DCQCN, the slowest of them against the fastest", 1, min(rates) / max(rates), "%")
    four = [(4, 5), *((sender, 15) for sender in range(4))]
    six = [*four, (10, 15), (11, 15)]
    for pairs, published in [(four, 10), (six, 4.5)]:
        victim = median(rates[0] for rates in with_pfc(pairs, 31))
        yield Claim(
            f"PFC alone, a victim beside {len(pairs) - 1} senders, median of 31 seeds",
            published,
            victim,
            "Gb/s",
        )
    yield Claim(
        "DCQCN, the victim beside 6 senders against 4",
        1,
        with_dcqcn(six)[0] / with_dcqcn(four)[0],
        "%",
        CLOSE,
        "One seed each, in which the victim gains",
    )
    yield NotRun(
        "Pause and ECN thresholds of 24.47 and 21.75 kB",
        "They are worked out from a switch's buffer, and not measured",
    )


def meta(weft: Simulator) -> Findings:
    thousand = {"job.0.flows": [{"src": n % 16, "dst": 16 + n // 16 % 16, "size": 4096} for n in range(1000)]}
    imbalances = [
        weft.run("roce", cluster(32, 400, 16), thousand, {"seed": seed}).result["link_summary"][
            "uplink_imbalance"
        ]
        for seed in range(1, 11)
    ]
    busiest = mean(each["worst"] for each in imbalances)
    yield Claim(
        "1,000 flows on 16 links, busiest over mean, 10 seeds", Between(least=1.2), busiest, "", CLOSE
    )

    def mean_time_us(design: str, *layers: Settings) -> float:
        return mean(weft.run(design, *layers, {"seed": seed}).time_us for seed in (1, 2, 3))

    gain = (
        weft.run("roce", SMALL_RING, ALL_REDUCE).time_us / weft.run("roce-qp", SMALL_RING, ALL_REDUCE).time_us
        - 1
    )
    yield Claim(
        "All-reduce, many QPs against one, at best; a ring of 16 NICs in random order", 0.4, gain, "gain"
    )
    permutation = {**cluster(64, 400, 16), "job.0": {"pattern": "permutation", "size": "8MiB"}}
    slower = (
        mean_time_us("roce-pfc", permutation, {"transport.qps": 4}) / mean_time_us("dlb", permutation) - 1
    )
    yield Claim(
        "Time with 4 QPs against even spreading; a permutation of 64 NICs, 3 seeds", 0.4, slower, "gain"
    )

    mixed = weft.run(
        "roce",
        cluster(64, 400, 16),
        {"job.0": {"collective": "all-to-all", "size": "16MiB"}},
    )
    loads = [
        float(link["load"])
        for link in mixed.tables["links"]
        if ".t0." in link["from"] and ".t1." in link["to"]
    ]
    yield Claim(
        "Least loaded uplink against the most, hashed; an all-to-all of 64 NICs",
        40 / 90,
        min(loads) / max(loads),
        "%",
    )

    def ring_time_us(kmin: str, kmax: str) -> float:
        ring = {"job.0": {"collective": "all-reduce", "size": "32MiB"}, "cluster.placement": "random"}
        marking = {"switching.ecn.kmin": kmin, "switching.ecn.kmax": kmax}
        return weft.run("roce", cluster(32, 200, 16), ring, marking).time_us

    slower = ring_time_us("300kB", "600kB") / ring_time_us("5MB", "5MB") - 1
    yield Claim(
        "All-reduce time on 32 NICs of 200G, marking at 300 to 600 kB against 5 MB", 0.05, slower, "gain"
    )
    incast = weft.run_for(10_000, "roce-pfc", cluster(32, 400, 16), flows(*((16 + n, 0) for n in range(16))))
    pauses = incast.result["counters"]["pfc_pauses"] / incast.time_us * 1e6
    yield Claim(
        "Pauses in a 16-to-1 incast with PFC alone",
        350_000,
        pauses,
        "a second",
        cause="Ours counts every switch's. Theirs is one leaf's, under a deep-buffered spine",
    )
    yield NotRun("Under one reordered packet a second with flowlets", "It takes minutes of traffic to tell")


def others(weft: Simulator) -> Findings:
    pair = flows((0, 4), (1, 5))
    runs = [weft.run_for(1000, "roce-pfc", cluster(6, 100, 2), pair, {"seed": seed}) for seed in range(1, 9)]
    collided = min(max(run.settled_gbps()) for run in runs)
    yield Claim("Baidu: the faster of two 100G flows that collide", 50, collided, "Gb/s", CLOSE)
    lossy = {"fault.0": {"kind": "loss", "nic_link_of": 0, "probability": 1 / 256}}
    message = weft.run("roce", cluster(2, 40, 2), AT_40G, flows((0, 1), size="4MB"), lossy)
    arrived = message.job["finished_flows"]
    yield Claim(
        "Microsoft: go-back-N gets 4 MB through a loss of 1 packet in 256", 1, arrived, "message", CLOSE
    )
    for design, published in [("roce", 2.0), ("infiniband", 0.9)]:
        added = one_way_us(weft, design, 32, 64) - one_way_us(weft, design, 1, 64)
        fitted = " (fitted)" if design == "infiniband" else ""
        yield Claim(
            f"DeepSeek: latency added by crossing a spine, `{design}`{fitted}", published, added, "us", CLOSE
        )
    yield NotRun(
        "DeepSeek: latency within a leaf, 3.6 and 2.8 us",
        "Most of it is spent in the hosts, which is not modelled",
    )


SECTIONS = [
    Section(
        "dcqcn",
        "PFC and DCQCN",
        "Zhu et al., *Congestion Control for Large-Scale RDMA Deployments*, SIGCOMM 2015. Here: its 40G "
        "switches and test bed, `dcqcn-published`, 12 MB buffers and packets of 1,024 bytes. Incasts are "
        "measured from 200 to 260 ms. The paper does not list its hosts' hashes, which decide the other rows.",
        dcqcn,
    ),
    Section(
        "meta",
        "Hashing at Meta",
        "Gangidi et al., *RDMA over Ethernet for Distributed AI Training at Meta Scale*, SIGCOMM 2024. Its "
        "jobs and placement are not published, so each row names what stands in for them. Leaves have 16 NICs.",
        meta,
    ),
    Section(
        "roce",
        "Other measurements of RoCE",
        "Baidu AI Cloud's article on hash collisions; summaries of Guo et al., *RDMA over Commodity Ethernet "
        "at Scale*, SIGCOMM 2016; Zhao et al., *Insights into DeepSeek-V3*, ISCA 2025.",
        others,
    ),
]
