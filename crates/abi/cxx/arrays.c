// The methods that take arrays of objects or of bool, where C has handles or int.

// Null if there is no memory, which the C function then reports.
static void *scratch(int count, size_t size) {
    return calloc(count > 0 ? count : 1, size);
}

static int *ints_of(int count, const bool *flags) {
    int *ints = flags ? scratch(count, sizeof *ints) : NULL;
    for (int i = 0; ints && i < count; i++)
        ints[i] = flags[i];
    return ints;
}

static MPI_Datatype *datatypes_of(int count, const Object *objects) {
    MPI_Datatype *handles = objects ? scratch(count, sizeof *handles) : NULL;
    for (int i = 0; handles && i < count; i++)
        handles[i] = objects[i].Datatype;
    return handles;
}

METHOD void alltoallw(const Object *self, const void *sendbuf, const int *sendcounts,
                      const int *sdispls, const Object *sendtypes, void *recvbuf,
                      const int *recvcounts, const int *rdispls, const Object *recvtypes) {
    int is_inter = 0, peers = 0;
    check(OF_COMM, self, PMPI_Comm_test_inter(self->Comm, &is_inter));
    check(OF_COMM, self, (is_inter ? PMPI_Comm_remote_size : PMPI_Comm_size)(self->Comm, &peers));
    MPI_Datatype *sent = sendbuf == (void *)MPI_IN_PLACE ? NULL : datatypes_of(peers, sendtypes);
    MPI_Datatype *received = datatypes_of(peers, recvtypes);
    int code = MPI_Alltoallw(sendbuf, sendcounts, sdispls, sent, recvbuf, recvcounts, rdispls,
                             received, self->Comm);
    free(sent);
    free(received);
    check(OF_COMM, self, code);
}

METHOD void type_get_contents(const Object *self, int max_integers, int max_addresses,
                              int max_datatypes, int *integers, long *addresses, Object *objects) {
    MPI_Datatype *handles = datatypes_of(max_datatypes, objects);
    int code = MPI_Type_get_contents(self->Datatype, max_integers, max_addresses, max_datatypes,
                                     integers, addresses, handles);
    for (int i = 0; handles && i < max_datatypes; i++)
        objects[i].Datatype = handles[i];
    free(handles);
    check(OF_WORLD, self, code);
}

RETURNS_OBJECT(cart_create, const Object *self, int ndims, const int *dims, const bool *periods,
               bool reorder) {
    Object result = OBJECT(Cartcomm, Comm, MPI_COMM_NULL);
    int *ints = ints_of(ndims, periods);
    int code = MPI_Cart_create(self->Comm, ndims, dims, ints, reorder, &result.Comm);
    free(ints);
    check(OF_COMM, self, code);
    return put(place, result);
}

METHOD void cart_get(const Object *self, int maxdims, int *dims, bool *periods, int *coords) {
    int *ints = periods ? scratch(maxdims, sizeof *ints) : NULL;
    int code = MPI_Cart_get(self->Comm, maxdims, dims, ints, coords);
    for (int i = 0; ints && i < maxdims; i++)
        periods[i] = ints[i];
    free(ints);
    check(OF_COMM, self, code);
}

METHOD int cart_map(const Object *self, int ndims, const int *dims, const bool *periods) {
    int rank = MPI_UNDEFINED, *ints = ints_of(ndims, periods);
    int code = MPI_Cart_map(self->Comm, ndims, dims, ints, &rank);
    free(ints);
    check(OF_COMM, self, code);
    return rank;
}

RETURNS_OBJECT(cart_sub, const Object *self, const bool *remain_dims) {
    Object result = OBJECT(Cartcomm, Comm, MPI_COMM_NULL);
    int ndims = 0;
    check(OF_COMM, self, PMPI_Cartdim_get(self->Comm, &ndims));
    int *ints = ints_of(ndims, remain_dims);
    int code = MPI_Cart_sub(self->Comm, ints, &result.Comm);
    free(ints);
    check(OF_COMM, self, code);
    return put(place, result);
}

static Object spawned(const Object *self, int count, char **commands, char ***argvs,
                      const int *maxprocs, const Object *infos, int root, int *codes) {
    Object result = OBJECT(Intercomm, Comm, MPI_COMM_NULL);
    int rank = MPI_UNDEFINED;
    check(OF_COMM, self, PMPI_Comm_rank(self->Comm, &rank));
    MPI_Info *handles = rank == root && infos ? scratch(count, sizeof *handles) : NULL;
    for (int i = 0; handles && i < count; i++)
        handles[i] = infos[i].Info;
    int code = MPI_Comm_spawn_multiple(count, commands, argvs, maxprocs, handles, root, self->Comm,
                                       &result.Comm, codes);
    free(handles);
    check(OF_COMM, self, code);
    return result;
}

RETURNS_OBJECT(spawn_multiple, const Object *self, int count, char **commands, char ***argvs,
               const int *maxprocs, const Object *infos, int root, int *codes) {
    return put(place, spawned(self, count, commands, argvs, maxprocs, infos, root, codes));
}

RETURNS_OBJECT(spawn_multiple_without_codes, const Object *self, int count, char **commands,
               char ***argvs, const int *maxprocs, const Object *infos, int root) {
    return put(place, spawned(self, count, commands, argvs, maxprocs, infos, root, NULL));
}
