#!/bin/sh
# gfortran, as a compiler that mpifort has never heard of. Like the others, it lets types mix.
[ "$1" = --version ] && exec echo "Unknown Fortran 1.0"
exec gfortran -fallow-argument-mismatch "$@"
