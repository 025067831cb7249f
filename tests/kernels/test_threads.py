import threading

import numpy as np
import pytest

from halting.kernels import threads


def test_an_interrupt_cancels_running_and_waiting_chunks():
    cancel, started, running = np.zeros(1, bool), [], threading.Event()

    def work(chunk):
        started.append(chunk.start)
        if chunk.start == 0:
            running.wait(5)
            raise KeyboardInterrupt
        running.set()
        for _ in range(500):
            if not cancel[0]:
                threading.Event().wait(0.01)

    with pytest.raises(KeyboardInterrupt):
        threads.run_chunks(work, np.full(100, 1e9), 2, cancel=cancel)
    assert cancel[0]
    assert len(started) < 100
