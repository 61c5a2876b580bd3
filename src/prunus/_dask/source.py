"""Runs the passes of one fit on a cluster."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise, product
from operator import getitem
from typing import Any

from prunus._dask import copies, tasks
from prunus._dask.blocks import WHOLE, Job, Route, code_partition, join_partitions
from prunus._dask.partitions import Cluster, Future, Partitions
from prunus._dask.passes import Passes
from prunus._dask.pending import PendingNode
from prunus._dask.sizes import TaskSizes
from prunus._dask.sums import Extent, Key, NodeSums, merge_sums
from prunus._growth.settings import Settings
from prunus._planning.plan import Plan
from prunus._safeguards.finding import Findings
from prunus._workers import Workers
from prunus.pruning._base import Holdout, Trial
from prunus.tree.nodes import Nodes
from prunus.tree.tally import Tally


class ClusterSource:
    """The ``Source`` of coded partitions, from which the trees of all folds are grown together."""

    def __init__(
        self,
        cluster: Cluster,
        job: Job,
        partitions: Partitions,
        rows: dict[int, int],
        extent: Extent,
        missing_shares: tuple[float, ...],
        progress: Workers,
    ) -> None:
        job = replace(job, size_factor=cluster.size_factor)
        self._cluster, self._job, self._extent, self._progress = cluster, job, extent, progress
        self.identifiers, self.missing_shares = job.coding.identifiers, missing_shares
        self._sizes = TaskSizes.of(job, rows.values(), cluster.thread_memory)
        self._shared_job = cluster.share(job)
        self._blocks = self._code(partitions, rows)

    def _code(self, partitions: Partitions, rows: dict[int, int]) -> list[Future]:
        """Few large blocks, because each one makes a histogram for every node."""
        ends = pairwise(accumulate(rows.values(), initial=0))
        spans = {number: range(*span) for number, span in zip(rows, ends, strict=True)}
        code = partial(code_partition, job=self._job, spans=spans)
        coded = self._cluster.on_partitions(code, partitions)
        n_blocks, groups = self._shares(self._sizes.rows), defaultdict(list)
        for number, span in spans.items():
            if span:
                middle = (span.start + span.stop - 1) // 2
                groups[middle * n_blocks // self._sizes.rows].append(coded[number])
        place = self._cluster.place
        return [place(i, join_partitions, *group) for i, group in enumerate(groups.values())]

    def _shares(self, rows: int) -> int:
        """How many tasks to give some rows to: a multiple of the threads."""
        threads = max(len(self._cluster.slots), 1)
        return -(-rows // (self._sizes.block_rows * threads)) * threads

    def codes(self) -> list[int]:
        """None are looked for, as that would take another pass over the rows."""
        return []

    def examine(self, earlier: Findings | None) -> Findings:
        """If rows repeat beyond chance, they are also kept in one fold."""
        job, share = self._job, min(copies.SAMPLED_ROWS / self._sizes.rows, 1.0)
        samples = self._cluster.gather(self._on_blocks(copies.sample_block, share=share))
        multiplicity = copies.multiplicity(samples, job, share)
        if multiplicity > 1 and job.n_folds:
            self._blocks = self._on_blocks(copies.folded_by_content)
        return Findings(multiplicity=multiplicity)

    def grow(
        self, plan: Plan, settings: Settings, needs: Holdout, findings: Findings
    ) -> tuple[Nodes, list[Trial]]:
        """The tree of all rows, or else that of the last fold; and a trial for each fold."""
        if settings is not self._job.settings:
            self._job = replace(self._job, settings=settings)
            self._shared_job = self._cluster.share(self._job)
        job, n_rows, progress = self._job, self._sizes.rows, self._progress
        folds = range(0 if needs == "none" else job.n_folds)[-1 if needs == "last" else 0 :]
        whole = not folds or needs == "folds"
        trees = [*folds, WHOLE] if whole else folds
        progress.expect(n_rows * len(trees) - n_rows * len(folds) // max(job.n_folds, 1))
        passes = Passes(job, self._sizes, progress.advance)
        passes.grow(trees, self._extent, self._run_pass)
        trials = []
        # One at a time, so that the workers hold only one more copy of the codes.
        for tree in trees:
            branches = [node for node in passes.branches if node.key[0] == tree]
            self._grow_branches(passes, branches)
            progress.advance(sum(node.rows for node in branches))
            working = passes.pending.take_tree(tree, job.settings.max_leaves)
            for node in branches:
                node.end = None
            nodes = job.coding.with_true_cuts(working)
            if tree != WHOLE:
                trials.append(Trial(nodes, self._judge(working, tree)))
        return nodes, trials

    def _judge(self, working: Nodes, fold: int) -> Tally:
        cluster, job = self._cluster, self._shared_job
        nodes = cluster.share(tasks.for_judging(working))
        routed = self._on_blocks(tasks.route_fold, nodes=nodes, fold=fold)
        count = min(self._shares(self._sizes.rows // self._job.n_folds + 1), len(routed))
        sums = [
            cluster.place(i, tasks.sum_fold, job, nodes, *routed[i::count]) for i in range(count)
        ]
        del routed  # so that each is freed once it is summed
        held_out: Tally = cluster.total(Tally.added, sums)
        return held_out

    def _on_blocks(self, function: Callable[..., Any], **arguments: Any) -> list[Future]:
        client, job = self._cluster.client, self._shared_job
        return list(client.map(function, self._blocks, job=job, pure=False, **arguments))

    def _run_pass(self, route: Route, requests: tasks.Requests) -> dict[Key, NodeSums]:
        parts = self._on_blocks(tasks.sum_block, route=route, requests=requests)
        sums: dict[Key, NodeSums] = self._cluster.total(merge_sums, parts)
        return sums

    def _grow_branches(self, passes: Passes, branches: list[PendingNode]) -> None:
        if not branches:
            return
        count = min(self._shares(sum(node.rows for node in branches)), len(branches))
        plan: tasks.ShufflePlan = [[] for _ in range(count)]
        loads = [0] * count
        for node in sorted(branches, key=lambda node: -node.rows):
            lightest = loads.index(min(loads))
            plan[lightest].append(node.key)
            loads[lightest] += node.rows
        pending = passes.pending
        settings = [{key: passes.settings_of(pending[key]) for key in keys} for keys in plan]
        route = pending.route_to(node.key for node in branches)
        for grown in self._cluster.gather(self._shuffle(route, plan, settings)):
            for key, nodes in grown.items():
                pending[key].end = nodes

    def _shuffle(
        self, route: Route, plan: tasks.ShufflePlan, settings: list[dict[Key, Settings]]
    ) -> list[Future]:
        cluster, count = self._cluster, len(plan)
        sharded = self._on_blocks(tasks.shuffle_block, route=route, plan=plan)
        lists, numbers = zip(*product(sharded, range(count)), strict=True)
        pieces = cluster.client.map(getitem, lists, numbers, pure=False, priority=2)
        return [
            cluster.place(i, tasks.grow_branches, self._shared_job, settings[i], *pieces[i::count])
            for i in range(count)
        ]
