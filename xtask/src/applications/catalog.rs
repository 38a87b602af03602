//! Where each application comes from, how it is run, and where its results are.

use super::{Application, Family};
use crate::bundle::{Bundle, Registry};

const DEBIAN: Bundle = Bundle {
    name: "apps-debian",
    registry: Registry::DebianWithDependencies,
    packages: &["hpcc", "gromacs", "elk-lapw"],
};

const LAMMPS: Bundle = Bundle {
    name: "apps-openmpi",
    registry: Registry::CondaForge,
    packages: &["lammps=2025.07.22=cpu_*_mpi_openmpi_*", "mpi4py"],
};

const PYTHON: Bundle = Bundle {
    name: "apps-mpich",
    registry: Registry::CondaForge,
    packages: &["mpich=5.0", "h5py=3.16=mpi_mpich_*", "petsc4py=3.25", "petsc=*=real_*"],
};

const ABINIT: Bundle = Bundle {
    name: "apps-abinit",
    registry: Registry::CondaForge,
    packages: &["abinit=10.0.3", "mpich"],
};

/// For the inputs that print their own results.
const PRINTED: &str = "sed -n 's/^result //p' stdout";

pub const ALL: [Application; 9] = [
    Application {
        name: "hpcc",
        bundle: DEBIAN,
        family: Family::OpenMpi,
        preparation: "",
        command: "hpcc",
        extraction: "grep -q ^Success=1 hpccoutf.txt; sed -nE \
            's/^(CommWorldProcs|HPL_[ABX]norm.|PTRANS_residual|MPIRandomAccess.*_Errors|MPIFFT_N)=/\\1 /p' \
            hpccoutf.txt",
        results: 10,
        clock: None,
        tolerance: 1e-5,
    },
    Application {
        name: "lammps",
        bundle: LAMMPS,
        family: Family::OpenMpi,
        preparation: "",
        command: "lmp -in in.salt",
        extraction: PRINTED,
        results: 3,
        clock: Some("awk '/^Loop time/ {print $4}' stdout"),
        tolerance: 1e-9,
    },
    Application {
        name: "lammps-thin",
        bundle: LAMMPS,
        family: Family::OpenMpi,
        preparation: "",
        command: "lmp -in in.thin",
        extraction: PRINTED,
        results: 3,
        clock: Some("awk '/^Loop time/ {last = $4} END {print last}' stdout"),
        tolerance: 1e-9,
    },
    Application {
        name: "gromacs",
        bundle: DEBIAN,
        family: Family::OpenMpi,
        preparation: r#"water=$PREFIX/share/gromacs/top/spc216.gro
            "$PREFIX/bin/gmx_d" genconf -f "$water" -nbox 2 -o conf.gro; "$PREFIX/bin/gmx_d" grompp"#,
        command: "gmx_mpi_d mdrun -npme 1 -notunepme -dlb no -pin off",
        extraction: r#"printf '%s\n' Potential Kinetic-En. Pressure |
            "$PREFIX/bin/gmx_d" energy -dp >&2
            tail -n 1 energy.xvg | awk '{print "potential", $2 "\nkinetic", $3 "\npressure", $4}'"#,
        results: 3,
        clock: Some(r#"awk '$1 == "Time:" {print $3}' md.log"#),
        tolerance: 1e-9,
    },
    Application {
        name: "h5py",
        bundle: PYTHON,
        family: Family::Mpich,
        preparation: "",
        command: "python columns.py",
        extraction: PRINTED,
        results: 4,
        clock: None,
        tolerance: 0.0,
    },
    Application {
        name: "petsc",
        bundle: PYTHON,
        family: Family::Mpich,
        preparation: "",
        command: "python poisson.py",
        extraction: PRINTED,
        results: 6,
        clock: None,
        tolerance: 1e-9,
    },
    Application {
        name: "petsc-thin",
        bundle: PYTHON,
        family: Family::Mpich,
        preparation: "",
        command: "python poisson.py thin",
        extraction: PRINTED,
        results: 2,
        clock: Some("sed -n 's/^seconds //p' stdout"),
        tolerance: 1e-9,
    },
    Application {
        name: "elk",
        bundle: DEBIAN,
        family: Family::OpenMpi,
        preparation: r#"cp "$PREFIX/share/elk-lapw/species/Al.in" ."#,
        command: "elk-lapw",
        extraction: r#"awk '{print "energy", NR, $1}' TOTENERGY.OUT
            sed -n 's/^Number of MPI processes :/ranks/p' stdout"#,
        results: 6,
        clock: None,
        tolerance: 1e-9,
    },
    Application {
        name: "abinit",
        bundle: ABINIT,
        family: Family::Mpich,
        preparation: "",
        command: "abinit hydrogen.abi",
        extraction: r#"awk '$1 == "ETOT" {print "energy", $2, $3}' hydrogen.abo"#,
        results: 6,
        clock: None,
        tolerance: 1e-9,
    },
];
