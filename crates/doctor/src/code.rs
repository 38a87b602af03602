//! Every code that a finding can carry. Scripts match on them, so a name never changes.

macro_rules! codes {
    ($($variant:ident $name:literal $meaning:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Code {
            $(#[doc = $meaning] $variant,)*
        }

        impl Code {
            pub const ALL: &[Code] = &[$(Code::$variant,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Code::$variant => $name,)*
                }
            }

            pub fn meaning(self) -> &'static str {
                match self {
                    $(Code::$variant => $meaning,)*
                }
            }
        }
    };
}

codes! {
    // Loading.
    LibraryNotFound "library-not-found" "A needed library is in none of the places searched."
    WrongArchitecture "wrong-architecture" "A file is for another word size or processor."
    CorruptLibrary "corrupt-library" "A needed library is cut short, is not ELF, has no index, or is a broken link."
    GlibcTooOld "glibc-too-old" "A file was built for a newer glibc than the one found."
    VersionNotFound "version-not-found" "The library found lacks a symbol version that is needed."
    ShadowedLibrary "shadowed-library" "A conda or vendor copy of a library hides one that would work."
    OfedVerbsMismatch "ofed-verbs-mismatch" "A file was built for OFED's libibverbs, and another one is found."
    ProviderMismatch "provider-mismatch" "A verbs provider was built for another release of libibverbs."
    Underlinked "underlinked" "A shared library calls a library that it was not linked to."
    UndefinedSymbol "undefined-symbol" "Nothing that is linked or loaded defines a symbol."

    // Linking.
    MissingDevPackage "missing-dev-package" "A library is installed for running, but not for linking."
    MissingLinkLibrary "missing-link-library" "A library that defines needed symbols is not on the link line."
    LinkOrder "link-order" "A library comes before its user, or `--as-needed` dropped it."
    StaticDependencies "static-dependencies" "A static library needs libraries that the link must name too."
    OwnSymbolMissing "own-symbol-missing" "A library needs a symbol of its own that its build left out."
    WrongDriver "wrong-driver" "C++ or Fortran objects were linked without their language's runtime."
    StrayLinkerFlag "stray-linker-flag" "The linker read a flag as something else."
    FortranModuleMismatch "fortran-module-mismatch" "A module file comes from another Fortran compiler."

    // Mixed MPIs.
    HeaderMismatch "header-mismatch" "Code compiled with one MPI's headers meets another MPI's library."
    TwoMpis "two-mpis" "Two MPI libraries are in one process."
    LauncherMismatch "launcher-mismatch" "The launcher belongs to another MPI than the library or `mpicc`."

    // The machine.
    MemlockLimit "memlock-limit" "Too little memory may be locked for RDMA to register buffers."
    VerbsLibraryMissing "verbs-library-missing" "There is an RDMA adapter, but no usable libibverbs."
    ProviderMissing "provider-missing" "libibverbs has no provider for an adapter."
    KernelModuleMissing "kernel-module-missing" "A kernel module that an adapter needs is not loaded."
    DeviceAccess "device-access" "A file under `/dev/infiniband` is absent, or closed to this user."
    PortDown "port-down" "An adapter's port is not active."
    SharedMemory "shared-memory" "`/dev/shm` is absent, closed to this user, or small."
    HostName "host-name" "A host's name may not resolve to an address."

    // Seen only in logs.
    MpiNotFound "mpi-not-found" "A build does not find an MPI's header, module, wrapper or launcher."
    MpiUnusable "mpi-unusable" "A build finds an MPI, but cannot build a test program with it."
    MpiTooOld "mpi-too-old" "The code uses a newer part of the standard than the MPI has."
    SerialLibrary "serial-library" "Parallel code meets a library that was built without MPI."
    RemovedInterface "removed-interface" "The code uses MPI-1 calls or the C++ bindings, which MPI-3.0 removed."
    MixedInstallation "mixed-installation" "Parts of different installations or releases of an MPI are used together."
    RelocatedInstallation "relocated-installation" "An MPI was moved, and does not find its own files."
    CompilerMissing "compiler-missing" "A compiler that a wrapper or a build calls is not installed."
    CompilerMismatch "compiler-mismatch" "Parts were built by compilers, or with settings, that do not agree."
    FortranArgumentMismatch "fortran-argument-mismatch" "The Fortran compiler refuses the arguments of a call."
    UnknownOption "unknown-option" "A compiler, linker or launcher was given another one's option."
    NeedsPic "needs-pic" "An object that is not position-independent goes into a shared library."
    DuplicateSymbol "duplicate-symbol" "Two objects define one symbol."
    LargeStaticData "large-static-data" "A program's static data is too large for its code model."
    StaleLibtoolFile "stale-libtool-file" "A libtool `.la` file names one that is gone."
    BuildTools "build-tools" "The autotools or libtool do not match the source."
    InstallDenied "install-denied" "An installation goes to a directory that the user may not write."
    CompilerUnusable "compiler-unusable" "A compiler or wrapper cannot build and run an empty program."
    DependencyVersion "dependency-version" "The headers of a library are from another release than the code needs."
    NotConfigured "not-configured" "A build directory is not configured, or is left from another build."
    BadSetting "bad-setting" "A setting has a wrong value, or contradicts another."
    ProcessCount "process-count" "A job has another number of processes than its program needs."
    SchedulerRefused "scheduler-refused" "The scheduler refuses a job, or cannot be reached."
    HostFile "host-file" "The launcher cannot read its host file."
    ProgramNotFound "program-not-found" "The launcher cannot run the program on some host."
    RemoteStart "remote-start" "The launcher cannot start its helper, or log in to a host."
    NestedLaunch "nested-launch" "An MPI program was started from inside a rank."
    RunAsRoot "run-as-root" "The launcher refuses to run as root."
    TooFewSlots "too-few-slots" "A job asks for more processes than it has slots."
    BindingRefused "binding-refused" "Processes cannot be bound to cores as asked."
    HardwareTopology "hardware-topology" "The MPI cannot read the layout of the processors."
    NetworkUnreachable "network-unreachable" "One host cannot open a TCP connection to another."
    NoTransport "no-transport" "An MPI has no usable transport between its ranks."
    ComponentMissing "component-missing" "Open MPI lacks a component that a setting asks for."
    CrossMemoryAttach "cross-memory-attach" "One rank may not read another's memory."
    TemporaryDirectory "temporary-directory" "An MPI cannot use its session directory."
    PmixStore "pmix-store" "PMIx cannot share its store with the ranks."
    ResourceLimit "resource-limit" "A job ran into the limit on open files or processes."
    OutOfMemory "out-of-memory" "A process was killed for using too much memory."
    FloatingPointTrap "floating-point-trap" "A floating-point trap fires inside `MPI_Init`."
    ThreadSupport "thread-support" "An MPI lacks the level of thread support that a program needs."
    GpuSupport "gpu-support" "An MPI is asked for GPU support that it, or the program, was not built with."
    GpuDriverOld "gpu-driver-old" "NVIDIA's driver is too old for buffers on a GPU."
    CallOrder "call-order" "MPI was called before `MPI_Init` or after `MPI_Finalize`, or initialised twice."
    NoKnownCause "no-known-cause" "The log matches no rule; its first real error is shown."

    // Input, and notes.
    Libraries "libraries" "Which copy of each library is loaded, and why."
    RunsOnVerbatim "runs-on-verbatim" "Verbatim can run the program as it is."
    BeyondVerbatim "beyond-verbatim" "The program needs a part of its MPI that Verbatim lacks, or has that MPI inside."
    Healthy "healthy" "Nothing is wrong with what was checked."
    UnreadableInput "unreadable-input" "A path is absent, corrupt, too large, or of no kind that the doctor reads."
}
