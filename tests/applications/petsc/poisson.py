"""Solves Poisson's equation by multigrid, and by MUMPS, which calls MPI from Fortran.

With the argument `thin`, times conjugate gradients on a grid of a few hundred points for each rank.
"""

import sys
import time

from petsc4py import PETSc

IS_THIN = sys.argv[1:] == ["thin"]
SIDE = 24 if IS_THIN else 96
TIMED_SOLVES = 1000
grid = PETSc.DMDA().create([SIDE, SIDE], stencil_width=1)
matrix = grid.createMatrix()
(left, right), (bottom, top) = grid.getRanges()
here, there = PETSc.Mat.Stencil(), PETSc.Mat.Stencil()
for y in range(bottom, top):
    for x in range(left, right):
        here.index = (x, y)
        matrix.setValueStencil(here, here, 4.0)
        for neighbour in (x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1):
            if min(neighbour) >= 0 and max(neighbour) < SIDE:
                there.index = neighbour
                matrix.setValueStencil(here, there, -1.0)
matrix.assemble()

SOLVERS = [("cg", "gamg"), ("gmres", "asm"), ("preonly", "lu")]
for method, preconditioner in [("cg", "jacobi")] if IS_THIN else SOLVERS:
    solution, source = matrix.createVecs()
    source.set(1.0)
    solver = PETSc.KSP().create()
    solver.setOperators(matrix)
    solver.setType(method)
    solver.setTolerances(rtol=1e-11)
    solver.getPC().setType(preconditioner)
    if preconditioner == "lu":
        solver.getPC().setFactorSolverType("mumps")
    solver.solve(source, solution)
    if IS_THIN:
        start = time.perf_counter()
        for _ in range(TIMED_SOLVES):
            solver.solve(source, solution)
        PETSc.Sys.Print("seconds", time.perf_counter() - start)
    assert solver.is_converged
    PETSc.Sys.Print("result", f"{preconditioner}_iterations", solver.its)
    PETSc.Sys.Print("result", f"{preconditioner}_norm", solution.norm())
