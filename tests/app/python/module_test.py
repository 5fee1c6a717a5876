"""The Python module beside the command. WEFT names the program, and the module must be importable."""

import importlib.util
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import unittest
from pathlib import Path

import weft

EXAMPLES = Path(__file__).resolve().parents[3] / "examples"
SMALL = {
    "cluster": {"gpus": 32},
    "fabric": {"leaf_down": 8},
    "job": [{"pattern": "permutation", "size": "256KiB"}],
}
TYPED = (
    "--set cluster.gpus=32 --set fabric.leaf_down=8 --set job.0.pattern=permutation --set job.0.size=256KiB"
)
ENDLESS = {"cluster": {"gpus": 64}, "job": [{"pattern": "permutation", "size": "500GB"}]}
HAS_PLOTS = all(importlib.util.find_spec(name) for name in ("pandas", "matplotlib"))


def command(line):
    done = subprocess.run([os.environ["WEFT"], *line.split(), "--json", "-"], capture_output=True, check=True)
    return json.loads(done.stdout)


class Module(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, Path.cwd())
        os.chdir(folder.name)

    def test_each_call_gives_its_commands_json(self):
        Path("s.toml").write_text((EXAMPLES / "permutation.toml").read_text())
        self.assertEqual(weft.run(Path("s.toml"), design="roce"), command("run s.toml --design roce"))
        self.assertEqual(
            weft.run(SMALL, set={"fabric.link_delay": ["1us", "2us"], "seed": 3, "slowdown": True}),
            command(f"run {TYPED} --set fabric.link_delay=1us,2us --set seed=3 --set slowdown=true"),
        )
        self.assertEqual(
            weft.compare(SMALL, designs=["mrc", "roce"], seeds=2, vary={"fabric.planes": range(1, 3)}),
            command(f"compare {TYPED} --designs mrc,roce --seeds 2 --vary fabric.planes=1,2"),
        )
        self.assertEqual(
            weft.search(SMALL, designs="mrc,hpn", within=0.05),
            command(f"search {TYPED} --designs mrc,hpn --within 5%"),
        )
        self.assertEqual(weft.plan(set=["cluster.gpus=4096"]), command("plan --set cluster.gpus=4096"))

    def test_files_are_written_and_the_report_has_its_charts(self):
        result = weft.run(SMALL, out="results")
        self.assertEqual(json.loads(Path("results/result.json").read_text()), result)
        self.assertIn("Chart.js v", Path("results/report.html").read_text())
        self.assertIn("Finished at", result.text)

    def test_bad_input_raises_with_its_place(self):
        Path("bad.toml").write_text("[cluster]\ngpus = 8\ngpsu = 8\n")
        with self.assertRaisesRegex(weft.InputError, "^bad.toml:3: unknown key") as raised:
            weft.run("bad.toml")
        self.assertEqual((raised.exception.file, raised.exception.line), ("bad.toml", 3))
        with self.assertRaises(weft.InputError) as raised:
            weft.run({"job": [{"pattern": "incast", "size": "big"}]})
        self.assertEqual((raised.exception.file, raised.exception.line), ('scenario["job"][0]["size"]', None))
        with self.assertRaisesRegex(weft.InputError, "^threads: "):
            weft.compare(SMALL, threads=0)

    def test_doubtful_input_and_unfinished_work_warn(self):
        with self.assertWarnsRegex(weft.InputWarning, "fabric.rebuild does nothing"):
            weft.run(SMALL, set={"fabric.rebuild": True})
        with self.assertWarnsRegex(weft.UnfinishedWarning, "not finished"):
            self.assertEqual(weft.run(SMALL, set={"time_limit": "1us"})["status"], "time-limit")

    def test_progress_is_reported_and_its_exception_ends_the_run(self):
        def stop_once_under_way(share):
            if share > 0:
                raise ZeroDivisionError

        with self.assertRaises(ZeroDivisionError), self.assertWarns(weft.InputWarning):
            weft.run(ENDLESS, progress=stop_once_under_way)
        shares = []
        weft.compare(SMALL, designs="mrc", progress=shares.append)
        self.assertEqual(shares[-1], 1)

    # The timer's thread can send the signal only if the call has released the interpreter's lock.
    def test_ctrl_c_ends_a_call(self):
        signal.signal(signal.SIGINT, signal.default_int_handler)
        for call in (weft.run, weft.compare):
            threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
            with self.assertRaises(KeyboardInterrupt):
                call(ENDLESS, set={"job.0.size": "20GB"})

    def test_python_exits_while_a_daemon_thread_runs(self):
        script = """if True:
            import threading, weft
            job = {"cluster": {"gpus": 256}, "job": [{"pattern": "permutation", "size": "100GiB"}]}
            began = threading.Event()
            call = lambda: weft.run(job, progress=lambda share: began.set())
            threading.Thread(target=call, daemon=True).start()
            began.wait()"""
        self.assertEqual(subprocess.run([sys.executable, "-c", script], check=False).returncode, 0)

    @unittest.skipUnless(HAS_PLOTS, "pandas or matplotlib is not installed")
    def test_results_become_tables_and_the_example_plots(self):
        result = weft.run(SMALL)
        self.assertEqual(list(result.to_pandas()["fct_us.p99"]), [result["jobs"][0]["fct_us"]["p99"]])
        self.assertEqual(list(weft.compare(SMALL, designs="mrc,roce").to_pandas()["design"]), ["mrc", "roce"])
        self.assertEqual(len(weft.plan(SMALL).to_pandas()), 1)
        subprocess.run([sys.executable, EXAMPLES / "sweep.py"], check=True, capture_output=True)
        self.assertEqual(Path("sweep.png").read_bytes()[1:4], b"PNG")


if __name__ == "__main__":
    unittest.main()
