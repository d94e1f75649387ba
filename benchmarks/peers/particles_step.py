"""The peer of speed_particles.py. It runs in its own environment, and prints the ms of a step."""

import sys
import time

import numpy as np
import particles


class Fusion(particles.FeynmanKac):
    """Rows of (class, azimuth, elevation). Each view's Gaussian is evaluated once a step."""

    def __init__(self, problem, seed):
        super().__init__(T=len(problem["points"]))
        self.problem, self.rng = problem, np.random.default_rng(seed)
        self.moves = np.diff(problem["places"], axis=0)
        self.log_heights = np.log(np.einsum("vii->vi", problem["whiteners"])).sum(axis=1)

    def M0(self, N):
        x = self.rng.uniform(
            0, (len(self.problem["nearest"]), 360, self.problem["highest"]), (N, 3)
        )
        x[:, 0] = x[:, 0].astype(int)
        return x

    def M(self, t, xp):
        for axis, move, sigma in zip((1, 2), self.moves[t - 1], self.problem["noise"], strict=True):
            xp[:, axis] += self.rng.normal(move, sigma, len(xp))
        xp[:, 2] = np.clip(xp[:, 2], 0, self.problem["highest"])
        return xp

    def logG(self, t, xp, x):
        problem = self.problem
        white = np.einsum(
            "vij,vj->vi", problem["whiteners"], problem["points"][t] - problem["means"]
        )
        logs = (self.log_heights - 0.5 * (white**2).sum(axis=1))[problem["nearest"]]
        _, rows, columns = logs.shape
        row = np.rint(x[:, 2] * ((rows - 1) / problem["highest"])).astype(int)
        column = np.rint(x[:, 1] * (columns / 360)).astype(int) % columns
        return logs.take((x[:, 0].astype(int) * rows + row) * columns + column)


def main():
    problem, times = dict(np.load(sys.argv[1])), []
    problem["whiteners"] = problem["whiteners"].astype(np.float64)
    count, runs = problem["sizes"].tolist()
    for seed in range(runs):
        smc = particles.SMC(fk=Fusion(problem, seed), N=count, ESSrmin=2, collect="off")
        for step in range(smc.fk.T):
            start = time.process_time()
            next(smc)
            np.bincount(smc.X[:, 0].astype(int), smc.W)
            if seed and step:
                times.append(time.process_time() - start)
    print(1000 * np.median(times))


if __name__ == "__main__":
    main()
