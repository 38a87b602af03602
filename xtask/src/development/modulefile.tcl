#%Module1.0
# For Environment Modules and Lmod. It finds the installation from its own place, so link to it or
# `module use` its tree; a copy does not work.

module-whatis "Verbatim @VERSION@, an MPI library"
conflict mpi mpich mvapich mvapich2 openmpi impi intel-mpi

# Normalising follows every link but one in the last part, so a part is added.
set prefix [file normalize [file join $ModulesCurrentModulefile part]]
foreach part {part version verbatim modulefiles share} {
    set prefix [file dirname $prefix]
}
if {[module-info mode load] && ![file exists $prefix/bin/verbatim]} {
    error "Verbatim is not in $prefix: link to its module file instead of copying it"
}

setenv MPI_HOME $prefix
prepend-path PATH $prefix/bin
prepend-path CPATH $prefix/include
prepend-path LIBRARY_PATH $prefix/lib
prepend-path LD_LIBRARY_PATH $prefix/lib
prepend-path PKG_CONFIG_PATH $prefix/lib/pkgconfig
prepend-path CMAKE_PREFIX_PATH $prefix
