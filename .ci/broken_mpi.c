/* Stand-ins for MPI libraries that misbehave, for `.ci/mpi`. */
#include <string.h>

#ifdef FOREIGN
/* Linked with stubs of the other functions, this is an MPI with an ABI of its own. */
int MPI_Get_library_version(char *text, int *len) {
    *len = strlen(strcpy(text, "HPE MPT 2.30\n"));
    return 0;
}
#else
#include <mpi.h>

/* Preloaded, this fails the first call that frees a request. */
int MPI_Testsome(int count, MPI_Request requests[], int *done, int indices[], MPI_Status statuses[]) {
    static int has_failed;
    if (has_failed) PMPI_Abort(MPI_COMM_WORLD, 99);
    int code = PMPI_Testsome(count, requests, done, indices, statuses);
    has_failed = *done > 0;
    return has_failed ? MPI_ERR_IN_STATUS : code;
}
#endif
