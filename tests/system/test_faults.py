"""Workers and the service in separate processes, with something going wrong between them."""

import os
import signal
import time

import psutil
import pytest
from celery import Celery

from enginesmith.api.leases import WAKE_TASK, celery_settings, wake_queue
from tests.support.deployment import reaches
from tests.support.proxy import Proxy
from tests.support.servers import until


@pytest.fixture
def start_worker(deployment, node):
    return lambda **settings: deployment.worker(**node.settings, warm_runner=False, **settings)


@pytest.fixture
def submit(deployment, convnet):
    return lambda: deployment.client().build(convnet, {"check": "off"}, force=True)


def test_sigterm_drains_and_a_second_one_gives_the_build_back(deployment, start_worker, submit, gate):
    deployment.serve()
    worker = start_worker()
    build = reaches(submit(), "compile")
    worker.send(signal.SIGTERM)
    until(lambda: "draining" in worker.log.read_text())
    worker.kill(signal.SIGTERM)
    assert build.refresh().state == "queued"

    worker = start_worker()
    reaches(build, "compile")
    worker.send(signal.SIGTERM)
    until(lambda: "draining" in worker.log.read_text())
    waiting = submit()
    gate.touch()
    assert (worker.popen.wait(60), build.refresh().state, waiting.refresh().state) == (
        0,
        "succeeded",
        "queued",
    )
    assert "No live worker" in waiting.notes[0]


def test_a_paused_worker_is_fenced_and_another_finishes(deployment, start_worker, submit, gate, tmp_path):
    deployment.serve(lease="3s")
    paused = start_worker()
    build = reaches(submit(), "compile")
    paused.send(signal.SIGSTOP)
    other = start_worker(lock_dir=tmp_path / "other-node")
    until(lambda: len(build.refresh().attempts) == 2)
    paused.send(signal.SIGCONT)
    until(lambda: "lease ended" in paused.log.read_text())
    gate.touch()
    assert build.wait().state == "succeeded"
    assert [attempt.worker for attempt in build.attempts] == [paused.name, other.name]


def test_a_worker_that_is_cut_off_builds_on_and_delivers(deployment, start_worker, submit, gate):
    deployment.serve()
    with Proxy(deployment.url) as proxy:
        worker = start_worker(url=proxy.url)
        build = reaches(submit(), "compile")
        proxy.down = True
        gate.touch()
        until(
            lambda: (
                list(worker.work_dir.rglob("model.engine")) and "heartbeat failed" in worker.log.read_text()
            ),
            errors=FileNotFoundError,  # The build may remove a folder during the walk.
        )
        proxy.down = False
        assert (build.wait().state, len(build.attempts)) == ("succeeded", 1)


def test_a_build_survives_an_outage_longer_than_its_lease(deployment, start_worker, submit, gate):
    api = deployment.serve(lease="4s")
    start_worker()
    build = reaches(submit(), "compile")
    api.kill()
    time.sleep(4)
    api.start()
    time.sleep(1)
    gate.touch()
    assert (build.wait().state, len(build.attempts)) == ("succeeded", 1)


def test_builds_finish_with_redis_down(deployment, redis, start_worker, submit):
    redis.stop()
    deployment.settings["broker_url"] = redis.url
    deployment.serve()
    start_worker()
    assert submit().wait(100).state == "succeeded"


def test_a_build_that_outlasts_the_visibility_timeout_runs_once(
    deployment, redis, start_worker, submit, gate, tmp_path
):
    """The shortest timeout of any app on a broker applies to all, so this test's app sets it."""
    redis.client.acl_setuser(
        "lab",
        enabled=True,
        passwords=["+secret"],
        keys=["enginesmith:*"],
        commands=["+@all", "-@dangerous", "-@pubsub"],
    )
    deployment.settings |= {"broker_url": redis.url.replace("//", "//lab:secret@"), "poll": "1h"}
    deployment.serve()
    start_worker()
    start_worker(lock_dir=tmp_path / "other-node")
    build = reaches(submit(), "compile")
    assert redis.client.hlen("enginesmith:unacked") == 0

    with Celery(set_as_current=False) as app:
        app.conf.update(celery_settings(redis.url))
        app.conf.broker_transport_options["visibility_timeout"] = 1
        time.sleep(1.5)
        with app.connection() as connection:
            connection.default_channel.qos.restore_visible(interval=1)
        for _ in range(3):  # Nor does a doubled message start it again.
            app.send_task(WAKE_TASK, [build.target], queue=wake_queue(build.target))
    until(lambda: redis.client.llen(f"enginesmith:{wake_queue(build.target)}") == 0)
    gate.touch()
    assert (build.wait().state, len(build.attempts), list(build.logs()).count("compiling")) == (
        "succeeded",
        1,
        1,
    )


@pytest.mark.parametrize("command", ["worker", "up"])
def test_sigterm_is_heard_whichever_thread_receives_it(deployment, command):
    process = deployment.up() if command == "up" else deployment.serve() and deployment.worker()
    until(lambda: "ready" in process.log.read_text())
    time.sleep(0.2)  # For the main thread to go to sleep.
    os.kill(psutil.Process(process.popen.pid).threads()[1].id, signal.SIGTERM)
    assert process.popen.wait(20) == 0
