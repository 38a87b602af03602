cmake_minimum_required(VERSION 3.10)
project(sum C CXX Fortran)

find_package(MPI 3.1 REQUIRED)
if(NOT MPI_Fortran_HAVE_F77_HEADER OR NOT MPI_Fortran_HAVE_F90_MODULE OR NOT MPI_Fortran_HAVE_F08_MODULE)
  message(FATAL_ERROR "a Fortran interface is missing")
endif()

add_executable(sum_c sum.c)
target_link_libraries(sum_c MPI::MPI_C)
add_executable(sum_cxx sum.cpp)
target_link_libraries(sum_cxx MPI::MPI_CXX)
add_executable(sum_fortran sum.f90)
target_link_libraries(sum_fortran MPI::MPI_Fortran)

enable_testing()
add_test(NAME sum COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 3 $<TARGET_FILE:sum_c>)
set_tests_properties(sum PROPERTIES PASS_REGULAR_EXPRESSION "3 from Verbatim")
