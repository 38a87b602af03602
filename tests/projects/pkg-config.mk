all: sum_c sum_cxx sum_fortran

sum_c: sum.c
	cc $< -o $@ $(shell pkg-config --cflags --libs "mpich >= 3")

sum_cxx: sum.cpp
	c++ $< -o $@ $(shell pkg-config --cflags --libs ompi-cxx)

sum_fortran: sum.f
	gfortran $< -o $@ $(shell pkg-config --cflags --libs mpi-fort)
