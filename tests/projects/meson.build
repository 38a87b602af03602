project('sum', 'c', 'cpp', 'fortran')

executable('sum_c', 'sum.c', dependencies: dependency('mpi', language: 'c', version: '>=3'))
executable('sum_cxx', 'sum.cpp', dependencies: dependency('mpi', language: 'cpp'))
executable('sum_fortran', 'sum.f90', dependencies: dependency('mpi', language: 'fortran'))
