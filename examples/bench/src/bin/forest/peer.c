/* A reduce over a star forest as one writes it with MPI: pack, send, receive and add. */

#include <mpi.h>
#include <stdlib.h>

/* One side's edges, grouped by the rank at their other end. */
struct side {
    int *counts, *starts, *places;
    __float128 *values;
    MPI_Request *requests;
};

static int rank, size;
static struct side leaves, roots;

void forest_start(int *rank_out, int *size_out) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    *rank_out = rank;
    *size_out = size;
}

void forest_stop(void) { MPI_Finalize(); }

double forest_slowest(double seconds) {
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return seconds;
}

static void lay_out(struct side *side, int *counts) {
    free(side->counts), free(side->starts), free(side->places), free(side->values), free(side->requests);
    side->counts = counts;
    side->starts = calloc(size + 1, sizeof(int));
    for (int peer = 0; peer < size; peer++) side->starts[peer + 1] = side->starts[peer] + counts[peer];
    side->places = calloc(side->starts[size] + 1, sizeof(int));
    side->values = calloc(side->starts[size] + 1, sizeof(__float128));
    side->requests = calloc(size, sizeof(MPI_Request));
}

void forest_set_up(const size_t (*named)[2], size_t leaf_count) {
    int *sent = calloc(size, sizeof(int)), *received = calloc(size, sizeof(int));
    int *filled = calloc(size, sizeof(int)), *wanted = calloc(leaf_count + 1, sizeof(int));
    for (size_t leaf = 0; leaf < leaf_count; leaf++) sent[named[leaf][0]]++;
    MPI_Alltoall(sent, 1, MPI_INT, received, 1, MPI_INT, MPI_COMM_WORLD);
    lay_out(&leaves, sent);
    lay_out(&roots, received);
    for (size_t leaf = 0; leaf < leaf_count; leaf++) {
        int owner = named[leaf][0], edge = leaves.starts[owner] + filled[owner]++;
        leaves.places[edge] = leaf;
        wanted[edge] = named[leaf][1];
    }
    MPI_Alltoallv(wanted, sent, leaves.starts, MPI_INT, roots.places, received, roots.starts, MPI_INT, MPI_COMM_WORLD);
    free(filled), free(wanted);
}

void forest_reduce(const __float128 *restrict leaf_values, __float128 *restrict root_values) {
    int sends = 0;
    for (int peer = 0; peer < size; peer++)
        if (peer != rank && roots.counts[peer] > 0)
            MPI_Irecv(roots.values + roots.starts[peer], roots.counts[peer] * sizeof(__float128), MPI_BYTE, peer, 0,
                      MPI_COMM_WORLD, &roots.requests[peer]);
    for (int peer = 0; peer < size; peer++) {
        if (peer == rank || leaves.counts[peer] == 0) continue;
        for (int edge = leaves.starts[peer]; edge < leaves.starts[peer + 1]; edge++)
            leaves.values[edge] = leaf_values[leaves.places[edge]];
        MPI_Isend(leaves.values + leaves.starts[peer], leaves.counts[peer] * sizeof(__float128), MPI_BYTE, peer, 0,
                  MPI_COMM_WORLD, &leaves.requests[sends++]);
    }
    for (int peer = 0; peer < size; peer++) {
        const int *places = roots.places + roots.starts[peer];
        if (peer == rank) {
            const int *own = leaves.places + leaves.starts[rank];
            for (int edge = 0; edge < roots.counts[peer]; edge++) root_values[places[edge]] += leaf_values[own[edge]];
        } else if (roots.counts[peer] > 0) {
            const __float128 *values = roots.values + roots.starts[peer];
            MPI_Wait(&roots.requests[peer], MPI_STATUS_IGNORE);
            for (int edge = 0; edge < roots.counts[peer]; edge++) root_values[places[edge]] += values[edge];
        }
    }
    for (int send = 0; send < sends; send++) MPI_Wait(&leaves.requests[send], MPI_STATUS_IGNORE);
}
