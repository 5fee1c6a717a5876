"""What does oversubscription cost a permutation under each design? Writes sweep.png.

PYTHONPATH=build/python python3 examples/sweep.py
"""

import matplotlib.pyplot as plt
import weft

scenario = {
    "cluster": {"gpus": 64},
    "fabric": {"leaf_down": 16},
    "job": [{"pattern": "permutation", "size": "4MiB"}],
}
result = weft.compare(
    scenario, designs=["mrc", "roce", "hpn"], vary={"fabric.oversubscription": [1, 2, 4]}, seeds=3
)

times = result.to_pandas().pivot_table("time_us", "varied.fabric.oversubscription", "design")
print(times.round(1))
axes = times.plot(marker="o", xlabel="Oversubscription", ylabel="Mean time (us)", xticks=times.index)
axes.set_ylim(bottom=0)
plt.savefig("sweep.png", dpi=150)
