import os
import subprocess
import sys
import zipfile

from reco import storage


def test_the_wheel_works_outside_the_checkout_without_torch(tmp_path):
    folder = tmp_path / "site packages"
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=storage.ROOT,
        check=True,
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(folder)
    (folder / "torch.py").write_text("raise ImportError")
    program = "import reco; assert 'site packages' in reco.__file__; "
    program += (
        "reco.reproduce('example_run', parameters={'controllers': 'roboduet', 'reference': 'sketch_g0_t5'})"
    )
    subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(folder)}, check=True
    )
    assert "roboduet" in (tmp_path / "out/quick/figures/table_example_run.md").read_text()
