from contextlib import closing

from enginesmith_worker.gpu_lock import GpuLock


def test_workers_take_turns_on_one_gpu_only(tmp_path):
    with (
        closing(GpuLock(tmp_path, "a")) as first,
        closing(GpuLock(tmp_path, "a")) as second,
        closing(GpuLock(tmp_path, "b")) as other,
    ):
        with first.turn() as taken, other.turn() as beside:
            assert (taken, beside) == (True, True)
            for _ in range(2):  # Leaving a refused turn does not end the first one's.
                with second.turn() as taken:
                    assert not taken
        with second.turn() as taken:
            assert taken


def test_a_gpu_is_shared_while_another_worker_is_there(tmp_path):
    with closing(GpuLock(tmp_path, "a")) as first, closing(GpuLock(tmp_path, "b")):
        assert not first.is_shared()
        with closing(GpuLock(tmp_path, "a")) as second:
            assert [lock.is_shared() for lock in (first, second, first)] == [True] * 3
        assert not first.is_shared()
