"""The geometric kernel on two hard shapes, against the first release: CPU time and peak memory."""

import resource
import sys
import time


def measure():
    """Return the CPU seconds of each case, and the process's peak in MB by its end."""
    from halting import GeometricRandomWalk, Graphs

    def path(size):
        return Graphs.from_edges([size], [(v, v + 1) for v in range(size - 1)])

    def stars(leaves):
        """Two stars, with a label of its own on every edge."""
        edges = [(hub, hub + leaf + 1) for hub in (0, leaves + 1) for leaf in range(leaves)]
        return Graphs.from_edges([leaves + 1] * 2, edges, edge_labels=range(2 * leaves))

    cases = {
        "path of 1,000, lambda 0.225": (path(1000), 0.225),
        "path of 1,000, max": (path(1000), "max"),
        "two stars of 10,000, max": (stars(10_000), "max"),
    }
    for small in (path(30), stars(3)):  # Loads the compiled code.
        GeometricRandomWalk().fit_transform(small)
    results, unit = {}, 1 if sys.platform == "darwin" else 1024
    for case, (graphs, decay) in cases.items():
        start = time.process_time()
        GeometricRandomWalk(decay=decay, n_jobs=1).fit_transform(graphs)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6
        results[case] = time.process_time() - start, peak
    return results


if __name__ == "__main__":
    from released import with_release

    released, current = with_release(measure), measure()
    print(f"{'':28}{'release, s':>11}{'MB':>7}{'now, s':>9}{'MB':>7}")
    for case, (seconds, peak) in released.items():
        print(f"{case:28}{seconds:11.2f}{peak:7.0f}{current[case][0]:9.2f}{current[case][1]:7.0f}")
