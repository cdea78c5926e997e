import ast
import signal
import subprocess
import sys
from pathlib import Path

from tests.harness import running


def test_the_demo_prunes_and_its_python_lines_run(tmp_path):
    with running("demo", state=tmp_path, ready="Serving until") as demo:
        assert "(5 rows)" in demo.banner
        assert "Read 1 of 12 files and 3 of their 12 row groups" in demo.banner
        assert demo.url.replace("grpc:", "jdbc:arrow-flight-sql:") in demo.banner

        [python] = [text for text in demo.banner.split("\n\n") if text.startswith("from adbc")]
        printed = subprocess.check_output([sys.executable, "-W", "error", "-c", python], text=True)
        days = 365 + 366 + 365
        assert ast.literal_eval(printed) == [
            {"region": region, "orders": 50 * days}
            for region in ("africa", "americas", "asia", "europe")
        ]

        lake = Path(demo.banner.splitlines()[0].split(", in ", 1)[1])
        assert lake.is_dir()
        demo.process.send_signal(signal.SIGINT)
        assert demo.process.wait() == 0
        assert not lake.exists()
