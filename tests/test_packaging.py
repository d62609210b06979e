import zipfile

from tests.support import ROOT, run_python


def test_the_wheel_works_from_a_folder_with_its_own_migrations_and_projections(tmp_path, open_folder):
    built = run_python("-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT)
    assert built.returncode == 0, built.stderr
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name.split("/")[0].split("-")[0] for name in wheel.namelist()} == {"ledger", "review_ledger"}
        ours = (path for path in (ROOT / "ledger").rglob("[!.]*.*") if path.suffix != ".pyc")
        assert {path.relative_to(ROOT).as_posix() for path in ours} <= set(wheel.namelist())
        wheel.extractall(tmp_path / "site")
    for theirs in ("migrations/env.py", "migrations/__init__.py", "projections/runs.sql", "alembic.ini"):
        (tmp_path / theirs).parent.mkdir(exist_ok=True)
        (tmp_path / theirs).write_text("this is not ours")
    (tmp_path / "f.csv").write_text("run_id,reviewer_agent_id,verdict\nx,a,pass")
    options = {"cwd": tmp_path, "env": {"PYTHONPATH": str(tmp_path / "site"), "LEDGER_HOME": str(open_folder)}}

    assert str(tmp_path) in run_python("-c", "import ledger; print(ledger.__file__)", **options).stdout
    assert "added 1 review" in run_python("-m", "ledger", "import", "f.csv", **options).stdout
    assert run_python("-m", "ledger", "report", "-o", "report.html", **options).returncode == 0
    assert "</html>" in (tmp_path / "report.html").read_text()
