"""The round trip of `objects.rs`, in mpi4py. It takes the numbers of records and of calls."""

import statistics
import sys

from mpi4py import MPI

records, calls = map(int, sys.argv[1:])
world = MPI.COMM_WORLD
sent = [{"name": "dust", "id": id, "at": [0.1, 0.2, 0.3]} for id in range(records)]
times = []
for _ in range(9):
    world.Barrier()
    start = MPI.Wtime()
    if world.rank == 0:
        for _ in range(calls):
            world.send(sent, 1)
            got = world.recv(source=1)
    else:
        for _ in range(calls):
            got = world.recv(source=0)
            world.send(got, 0)
    times.append((MPI.Wtime() - start) * 1e6 / calls)
assert got == sent
if world.rank == 0:
    print(statistics.median(times))
