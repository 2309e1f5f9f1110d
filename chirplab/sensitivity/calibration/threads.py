"""Forums with a real one's threads and authors, and with accommodation or reply choice planted."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy.special import expit

from chirplab.conversation.threads import Threads
from chirplab.conversation.usual import UsualScores
from chirplab.core.errors import NotEstimable
from chirplab.core.kernels import Array, task_rng
from chirplab.sensitivity.evidence import Evidence
from chirplab.simulation.forum import simulate_forum_on

SIMULATED_SD = 15.0  # the simulator works in points of a 0–100 scale
LEAST_OWN_SHARE = 0.05  # of the variance, for a post's own shock
SWAP_ROUNDS, SWAP_REACH = 60, 8


@dataclass(frozen=True, eq=False)
class ThreadPlanter:
    """`shares` divides the true scores' variance among authors, threads and single posts."""

    evidence: Evidence
    threads: Threads
    shares: Array
    sd: float
    noise_sd: float

    @classmethod
    def fit(cls, evidence: Evidence) -> "ThreadPlanter":
        threads = Threads.from_table(evidence.posts)
        scored = np.isfinite(threads.score)
        if scored.sum() < 2 or not (variance := threads.score[scored].var()):
            raise NotEstimable("The posts' scores do not vary.")
        thread = np.unique(threads.thread[scored], return_inverse=True)[1]
        deviation = (
            threads.score[scored] - (np.bincount(thread, threads.score[scored]) / np.bincount(thread))[thread]
        )
        within = own = deviation @ deviation / max(len(thread) - thread.max() - 1, 1)
        with suppress(NotEstimable):  # authors show no usual scores
            own = UsualScores(threads).error_variance
        reliability = evidence.keywords["reply-choice"].get("reliability") or 1
        own_true = max(own - (1 - reliability) * variance, LEAST_OWN_SHARE * variance)
        shares = np.array([within - own, variance - within, own_true]).clip(0)
        sds = np.sqrt(variance * np.array([reliability, 1 - reliability]))
        return cls(evidence, threads, shares / shares.sum(), *sds)

    def describe(self) -> dict[str, float]:
        parts = dict(zip(("author_sd", "thread_sd", "post_sd"), self.sd * np.sqrt(self.shares), strict=True))
        return parts | {"post_noise_sd": self.noise_sd}

    def plant(self, analysis: str, effect: float, seed: int) -> Evidence:
        threads, rng, parent = self.threads, task_rng(seed), self.threads.parent
        between_sd, subject_sd, post_sd = np.sqrt(self.shares)
        if analysis == "reply-choice" and effect:
            usual = rng.normal(0, between_sd, len(threads.agents))[threads.agent]
            subject = rng.normal(0, subject_sd, threads.thread[-1] + 1)[threads.thread]
            z = usual + subject + rng.normal(0, post_sd, len(parent))
            parent = _chosen_parents(threads, usual, z, effect, rng)
        else:
            sds = {"between_sd": between_sd, "subject_sd": subject_sd, "post_sd": post_sd}
            sds = {name: SIMULATED_SD * sd for name, sd in sds.items()}
            forum = simulate_forum_on(self.evidence.posts, accommodation=effect, sorting=0, seed=seed, **sds)
            z = forum.posts["score"].to_numpy() / SIMULATED_SD
        score = np.where(np.isnan(threads.score), np.nan, self.sd * z + rng.normal(0, self.noise_sd, len(z)))
        columns = {
            "post_id": np.arange(len(z)),
            "agent": threads.agent,
            "time": threads.turn,
            "parent_id": parent,
        }
        posts = pl.DataFrame(columns | {"score": score}).with_columns(
            pl.col("agent", "parent_id").replace(-1, None)
        )
        return replace(self.evidence, posts=posts)


def _chosen_parents(
    threads: Threads, usual: Array, z: Array, taste: float, rng: np.random.Generator
) -> Array:
    """Let nearby replies exchange parents, with the model's odds. Each post keeps its number of replies."""
    parent, agent, replies = threads.parent.copy(), threads.agent, threads.replies()[0]
    for _ in range(SWAP_ROUNDS):
        order = replies[
            np.lexsort([replies + SWAP_REACH * rng.random(len(replies)), threads.thread[replies]])
        ]
        order = order[rng.integers(2) :]
        one, other = order[:-1:2], order[1::2]
        mine, theirs = parent[one], parent[other]
        possible = (threads.thread[one] == threads.thread[other]) & (theirs < one) & (mine < other)
        possible &= (agent[theirs] != agent[one]) & (agent[mine] != agent[other])
        now = np.abs(usual[one] - z[mine]) + np.abs(usual[other] - z[theirs])
        swapped = np.abs(usual[one] - z[theirs]) + np.abs(usual[other] - z[mine])
        swap = possible & (rng.random(len(one)) < expit(taste * (swapped - now)))
        parent[one[swap]], parent[other[swap]] = theirs[swap], mine[swap]
    return parent
