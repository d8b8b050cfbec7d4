import json
import shutil
import subprocess

import pytest

from enginesmith.errors import Refused
from enginesmith_service import backup
from enginesmith_service.tokens.auth import authenticate
from enginesmith_service.tokens.service import ensure_worker_token
from tests.deploy.compose import documented
from tests.support import zoo
from tests.support.api import running_api
from tests.support.deployment import CLI, cli, environment

FIRST, SECOND = "1" * 32, "2" * 32


@pytest.fixture(params=["sqlite", "postgres"])
def api(request, tmp_path):
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgres" else None
    with running_api(tmp_path, url) as running:
        yield running


def admin(folder, *words, **settings):
    places = {"database_url": f"sqlite:///{folder}/db.sqlite", "store_url": (folder / "store").as_uri()}
    env = environment(**places | settings, broker_url="memory://")
    return subprocess.run([*CLI, *words], env=env, capture_output=True, text=True)


@pytest.mark.parametrize("command", ["serve", "migrate", "verify"])
def test_a_database_that_cannot_be_opened_is_named(tmp_path, postgres, command):
    done = admin(tmp_path, command, database_url=postgres.url("absent").replace("@", ":a-password@"))
    assert (done.returncode, 'database "absent" does not exist' in done.stderr) == (3, True)
    assert ("Traceback" in done.stderr, "a-password" in done.stderr) == (False, False)


def test_a_given_worker_token_follows_its_variable(api):
    assert ensure_worker_token(api.ctx, "NODE", FIRST, ["a"])
    assert ensure_worker_token(api.ctx, "NODE", FIRST, ["b"])
    caller = authenticate(api.ctx, FIRST)
    assert (caller.role, caller.targets) == ("worker", ("b",))

    assert ensure_worker_token(api.ctx, "NODE", SECOND, ["b"])
    with pytest.raises(Refused, match="revoked"):
        authenticate(api.ctx, FIRST)

    assert not ensure_worker_token(api.ctx, "NODE", FIRST, ["b"])
    with pytest.raises(Refused, match="revoked"):
        authenticate(api.ctx, FIRST)


@pytest.mark.parametrize(
    ("grant", "said"),
    [
        ("UNSET=a", "UNSET is unset"),
        ("NODE=a,", "--worker-token"),
        ("ENGINESMITH_ADMIN_TOKEN=a", "holds the admin token"),
    ],
)
def test_migrate_refuses_a_bad_worker_token(tmp_path, grant, said):
    done = admin(tmp_path, "migrate", "--worker-token", grant, admin_token=FIRST, NODE=SECOND)
    assert (done.returncode, said in done.stderr, FIRST in done.stderr) == (2, True, False), done.stderr


def test_verify_finds_missing_and_corrupt_files_and_gives_them_up_only_when_told(api, tmp_path, monkeypatch):
    monkeypatch.setattr(backup, "BATCH", 2)
    models = [zoo.convnet(tmp_path / f"{seed}.onnx", seed=seed) for seed in range(3)]
    for model in models:
        api.admin.upload(model)
    missing, corrupt, _ = sorted(path for path in (tmp_path / "store").rglob("*") if path.is_file())
    missing.unlink()
    corrupt.write_bytes(corrupt.read_bytes()[::-1])

    def faults(**options):
        count, damaged = backup.verify(api.ctx, **{"read": True, "mark_lost": False} | options)
        return count, {file.digest: file.fault for file in damaged}

    both = {missing.parent.name: "missing", corrupt.parent.name: "corrupt"}
    assert faults(read=False) == (3, {missing.parent.name: "missing"})
    done = admin(
        tmp_path, "verify", "--read", "--json", database_url=api.ctx.settings.database_url.get_secret_value()
    )
    assert (done.returncode, len(json.loads(done.stdout)["damaged"])) == (3, 2)
    assert faults(mark_lost=True) == (3, both)
    assert faults() == (1, {})
    for model in models:
        api.admin.upload(model)
    assert faults() == (3, {})


def test_the_embedded_home_is_restored_at_another_path(tmp_path, convnet):
    def build(home):
        return cli(
            "build", convnet, "--local", "--json", "-o", f"{home}.engine", cwd=tmp_path, home=home
        ).json

    def follow(heading, home):
        script = "\n".join(documented("backup.md", heading))
        subprocess.run(["sh", "-ec", script], check=True, cwd=tmp_path, env=environment(home=home))

    assert build("old")["reuse"] == "none"
    follow("The embedded home", "old")
    shutil.rmtree(tmp_path / "old")
    follow("Restore the home", "new")
    assert build("new")["reuse"] == "result"
    assert (tmp_path / "new.engine").read_bytes() == (tmp_path / "old.engine").read_bytes()
