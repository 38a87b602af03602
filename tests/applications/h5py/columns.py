"""Writes interleaved and compressed datasets in parallel, and reads them in another shape."""

import zlib

import h5py
import numpy
from mpi4py import MPI

SIDE = 768
world = MPI.COMM_WORLD
field = numpy.arange(SIDE * SIDE, dtype="f8").reshape(SIDE, SIDE) % 1009
columns = numpy.s_[:, world.rank :: world.size]
rows = numpy.s_[SIDE * world.rank // world.size : SIDE * (world.rank + 1) // world.size]
layouts = {"plain": {}, "chunked": {"chunks": (96, 96)}, "deflated": {"compression": "gzip"}}

with h5py.File("field.h5", "w", driver="mpio", comm=world) as file:
    for name, layout in layouts.items():
        dataset = file.create_dataset(name, field.shape, "f8", **layout)
        with dataset.collective:
            dataset[columns] = field[columns]
    file.create_dataset("independent", field.shape, "f8")[rows] = field[rows]

with h5py.File("field.h5", "r", driver="mpio", comm=world) as file:
    for dataset in file.values():
        with dataset.collective:
            assert (dataset[rows] == field[rows]).all()

# This driver makes no use of MPI.
if world.rank == 0:
    with h5py.File("field.h5", "r") as file:
        for name, dataset in file.items():
            print("result", name, zlib.crc32(dataset[:].tobytes()))
