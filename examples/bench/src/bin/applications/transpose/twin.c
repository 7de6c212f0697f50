/* The transpose on MPI. A rank transposes each block, and an alltoall moves it. A datatype puts it in its place, or
   else it is unpacked by hand. */

/* The side of a tile that is transposed within the cache. */
enum { TILE = 32 };

struct program {
    size_t side, height;
    /* Where each rank's rows begin, which are also the columns of the block for it. */
    size_t *firsts;
    double *matrix, *next, *outgoing, *incoming;
    int has_datatypes, *counts, *starts, *type_counts, *places;
    MPI_Datatype *doubles, *blocks;
};

static struct program *open_program(const size_t *numbers, const void *const *arrays, const char *form) {
    struct program *p = allocate(1, sizeof *p);
    p->side = numbers[0], p->has_datatypes = !strcmp(form, "datatypes");
    p->firsts = allocate(ranks + 1, sizeof(size_t));
    for (int peer = 0; peer <= ranks; peer++) p->firsts[peer] = share(p->side, peer);
    p->height = p->firsts[rank + 1] - p->firsts[rank];
    size_t len = p->height * p->side;
    p->matrix = memcpy(allocate(len, sizeof(double)), arrays[0], len * sizeof(double));
    p->next = allocate(len, sizeof(double)), p->outgoing = allocate(len, sizeof(double));
    p->incoming = allocate(p->has_datatypes ? 0 : len, sizeof(double));
    p->counts = allocate(ranks, sizeof(int)), p->starts = allocate(ranks, sizeof(int));
    p->type_counts = allocate(ranks, sizeof(int)), p->places = allocate(ranks, sizeof(int));
    p->doubles = allocate(ranks, sizeof(MPI_Datatype)), p->blocks = allocate(ranks, sizeof(MPI_Datatype));
    for (int peer = 0; peer < ranks; peer++) {
        size_t first = p->firsts[peer], width = p->firsts[peer + 1] - first;
        /* A rank's own block goes straight to its place. */
        p->counts[peer] = peer == rank ? 0 : width * p->height;
        p->starts[peer] = first * p->height * (p->has_datatypes ? sizeof(double) : 1);
        p->type_counts[peer] = p->counts[peer] > 0, p->places[peer] = first * sizeof(double);
        p->doubles[peer] = MPI_DOUBLE;
        MPI_Type_vector(p->height, width, p->side, MPI_DOUBLE, &p->blocks[peer]);
        MPI_Type_commit(&p->blocks[peer]);
    }
    return p;
}

static void transpose_block(size_t rows, size_t columns, const double *restrict from, size_t from_stride,
                            double *restrict to, size_t to_stride) {
    for (size_t first_column = 0; first_column < columns; first_column += TILE)
        for (size_t first_row = 0; first_row < rows; first_row += TILE) {
            size_t last_column = first_column + TILE < columns ? first_column + TILE : columns;
            size_t last_row = first_row + TILE < rows ? first_row + TILE : rows;
            for (size_t column = first_column; column < last_column; column++)
                for (size_t row = first_row; row < last_row; row++)
                    to[column * to_stride + row] = from[row * from_stride + column] + 1;
        }
}

static void unpack(struct program *p) {
    for (int peer = 0; peer < ranks; peer++) {
        size_t first = p->firsts[peer], width = p->firsts[peer + 1] - first;
        for (size_t row = 0; peer != rank && row < p->height; row++)
            memcpy(p->next + row * p->side + first, p->incoming + p->starts[peer] + row * width, width * sizeof(double));
    }
}

static void step(struct program *p) {
    for (int peer = 0; peer < ranks; peer++) {
        size_t first = p->firsts[peer], width = p->firsts[peer + 1] - first;
        double *to = peer == rank ? p->next + first : p->outgoing + first * p->height;
        transpose_block(p->height, width, p->matrix + first, p->side, to, peer == rank ? p->side : p->height);
    }
    if (p->has_datatypes) {
        IN_MPI(MPI_Alltoallw(p->outgoing, p->counts, p->starts, p->doubles, p->next, p->type_counts, p->places,
                             p->blocks, WORLD));
    } else {
        IN_MPI(MPI_Alltoallv(p->outgoing, p->counts, p->starts, MPI_DOUBLE, p->incoming, p->counts, p->starts,
                             MPI_DOUBLE, WORLD));
        unpack(p);
    }
    double *old = p->matrix;
    p->matrix = p->next, p->next = old;
}

static const void *answer(struct program *p, size_t *len) {
    *len = p->height * p->side;
    return p->matrix;
}

static void close_program(struct program *p) {
    for (int peer = 0; peer < ranks; peer++) MPI_Type_free(&p->blocks[peer]);
    free(p->firsts), free(p->matrix), free(p->next), free(p->outgoing), free(p->incoming), free(p->counts);
    free(p->starts), free(p->type_counts), free(p->places), free(p->doubles), free(p->blocks), free(p);
}
