"""How much one task may hold.

The size of a branch can change a p-value, so it follows the partitions and not the cluster.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from prunus._dask.blocks import Job

# Partitions smaller than this many 8-byte cells say nothing about memory.
_LEAST_CELLS = 1 << 22
_MOST_HISTOGRAM_CELLS = 1 << 25
# A task holds a few blocks' worth, and Dask spills only once most of the memory is in use.
_BLOCKS_IN_MEMORY = 24
_LEAST_BRANCHES = 8


@dataclass(frozen=True, slots=True)
class TaskSizes:
    """All rows; the most in a block and in a branch; and the most histograms in a pass."""

    rows: int
    block_rows: int
    branch_rows: int
    histograms: int

    @classmethod
    def of(cls, job: Job, partition_rows: Collection[int], thread_memory: int) -> TaskSizes:
        """Refuse a fit in which even one histogram is too large."""
        if job.histogram_cells > _MOST_HISTOGRAM_CELLS:
            raise ValueError(
                f"One node's histogram would have {job.histogram_cells:,} cells (the values of all "
                f"columns, times the classes); the limit on Dask is {_MOST_HISTOGRAM_CELLS:,}."
            )
        rows, n_columns = sum(partition_rows), len(job.coding.codes) + 1
        fitting = max(*partition_rows, _LEAST_CELLS // n_columns)
        return cls(
            rows=rows,
            block_rows=max(thread_memory // _BLOCKS_IN_MEMORY // job.row_bytes, 1),
            branch_rows=min(fitting, rows // _LEAST_BRANCHES),
            histograms=max(fitting * n_columns // job.histogram_cells, 1),
        )
