/* A C code that sums __float128 values with reducible's kernel.
 *
 *     cargo build --release -p reducible-embed-c
 *     mpicc examples/embed-c/main.c -o quad_sum -Ltarget/release -lquad_mpi -Wl,-rpath,$PWD/target/release
 *     mpirun -n 4 ./quad_sum
 */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>

int quad_handles(uintptr_t *datatype, uintptr_t *sum);
int quad_accumulate(uintptr_t comm, const __float128 *share, __float128 *total);

enum { COUNT = 10000 };
static __float128 mine[COUNT], sums[COUNT];

/* A double would lose the second term. Every sum of these is exact, so any order gives the same bits. */
static __float128 value(int rank, int index) {
    return (__float128)index + (__float128)(rank + 1) * 0x1p-80;
}

static void require(int holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "failed: %s\n", what);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

int main(int argc, char **argv) {
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int index = 0; index < COUNT; index++) mine[index] = value(rank, index);

    /* ANCHOR: allreduce */
    uintptr_t raw_quad, raw_sum;
    require(quad_handles(&raw_quad, &raw_sum) == 0, "the export");
    MPI_Datatype quad = (MPI_Datatype)raw_quad;
    MPI_Op sum = (MPI_Op)raw_sum;

    MPI_Allreduce(mine, sums, COUNT, quad, sum, MPI_COMM_WORLD);

    MPI_Op_free(&sum);
    MPI_Type_free(&quad);
    /* ANCHOR_END: allreduce */

    for (int index = 0; index < COUNT; index++) {
        __float128 expected = 0;
        for (int other = 0; other < size; other++) expected += value(other, index);
        require(sums[index] == expected, "MPI_Allreduce gives the sum");
    }

    __float128 total = 0;
    require(quad_accumulate((uintptr_t)MPI_COMM_WORLD, &mine[1], &total) == 0, "the accumulate");
    if (rank == 0) {
        require(total == sums[1], "the accumulates give the sum");
        printf("%d ranks agree on %d quad sums\n", size, COUNT);
    }
    return MPI_Finalize();
}
