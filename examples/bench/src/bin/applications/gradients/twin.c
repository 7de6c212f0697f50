/* Conjugate gradients on MPI, for the type `real`. The ghosts travel while the rank multiplies by its own columns. */

struct sparse {
    const unsigned *starts, *columns;
    const real *values;
};

struct program {
    size_t rows, iterations, outer_count;
    struct sparse inner, outer;
    const unsigned *outer_rows;
    const real *right_side;
    real *x, *residual, *direction, *product, *ghosts, *outgoing;
    /* By rank: the ghosts that come from it, and the unknowns that go to it. */
    int *in_counts, *in_starts, *out_counts, *out_starts, *out_places;
    int is_persistent, has_user_op, request_count;
    MPI_Request *requests;
    MPI_Status *statuses;
    MPI_Datatype type;
    MPI_Op sum;
};

typedef int receive_call(void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);
typedef int send_call(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);

static inline void make_requests(struct program *p, receive_call *receive, send_call *send) {
    MPI_Request *next = p->requests;
    for (int peer = 0; peer < ranks; peer++)
        if (p->in_counts[peer])
            receive(p->ghosts + p->in_starts[peer], p->in_counts[peer], p->type, peer, 0, WORLD, next++);
    for (int peer = 0; peer < ranks; peer++)
        if (p->out_counts[peer])
            send(p->outgoing + p->out_starts[peer], p->out_counts[peer], p->type, peer, 0, WORLD, next++);
    p->request_count = next - p->requests;
}

/* MPI's temporaries need not be aligned for a quad. */
static void add(void *in, void *in_out, int *count, MPI_Datatype *type) {
    typedef real unaligned __attribute__((aligned(1)));
    for (int i = 0; i < *count; i++) ((unaligned *)in_out)[i] += ((unaligned *)in)[i];
}

/* Tells each owner which of its unknowns this rank needs. */
static void plan_exchange(struct program *p, size_t unknowns, const size_t *ghosts, size_t count) {
    p->in_counts = allocate(ranks, sizeof(int)), p->in_starts = allocate(ranks + 1, sizeof(int));
    p->out_counts = allocate(ranks, sizeof(int)), p->out_starts = allocate(ranks + 1, sizeof(int));
    int *wanted = allocate(count, sizeof(int)), owner = 0;
    for (size_t i = 0; i < count; i++) {
        while (ghosts[i] >= share(unknowns, owner + 1)) owner++;
        wanted[i] = ghosts[i] - share(unknowns, owner);
        p->in_counts[owner]++;
    }
    MPI_Alltoall(p->in_counts, 1, MPI_INT, p->out_counts, 1, MPI_INT, WORLD);
    for (int peer = 0; peer < ranks; peer++) {
        p->in_starts[peer + 1] = p->in_starts[peer] + p->in_counts[peer];
        p->out_starts[peer + 1] = p->out_starts[peer] + p->out_counts[peer];
    }
    p->out_places = allocate(p->out_starts[ranks], sizeof(int));
    MPI_Alltoallv(wanted, p->in_counts, p->in_starts, MPI_INT, p->out_places, p->out_counts, p->out_starts, MPI_INT,
                  WORLD);
    free(wanted);
    p->ghosts = allocate(count, sizeof(real)), p->outgoing = allocate(p->out_starts[ranks], sizeof(real));
    p->requests = allocate(2 * ranks, sizeof(MPI_Request)), p->statuses = allocate(2 * ranks, sizeof(MPI_Status));
    if (p->is_persistent) make_requests(p, MPI_Recv_init, MPI_Send_init);
}

static struct program *open_program(const size_t *numbers, const void *const *arrays, const char *form) {
    MPI_Datatype type = strcmp(form, "REAL16") ? MPI_DOUBLE : real16();
    if (type == MPI_DATATYPE_NULL) return NULL;
    struct program *p = allocate(1, sizeof *p);
    size_t unknowns = numbers[0];
    p->rows = share(unknowns, rank + 1) - share(unknowns, rank);
    p->iterations = numbers[1], p->outer_count = numbers[2];
    p->inner = (struct sparse){arrays[0], arrays[1], arrays[2]};
    p->outer = (struct sparse){arrays[3], arrays[4], arrays[5]};
    p->outer_rows = arrays[6], p->right_side = arrays[8];
    p->x = allocate(p->rows, sizeof(real)), p->residual = allocate(p->rows, sizeof(real));
    p->direction = allocate(p->rows, sizeof(real)), p->product = allocate(p->rows, sizeof(real));
    p->type = type, p->sum = MPI_SUM, p->is_persistent = !strcmp(form, "persistent");
    p->has_user_op = type == MPI_DOUBLE && sizeof(real) > sizeof(double);
    if (p->has_user_op) {
        MPI_Type_contiguous(sizeof(real), MPI_BYTE, &p->type);
        MPI_Type_commit(&p->type);
        MPI_Op_create(add, 1, &p->sum);
    }
    plan_exchange(p, unknowns, arrays[7], numbers[3]);
    return p;
}

/* No row is empty. */
static inline real row_times(struct sparse matrix, size_t row, const real *x) {
    size_t at = matrix.starts[row], end = matrix.starts[row + 1];
    real sum = matrix.values[at] * x[matrix.columns[at]];
    while (++at < end) sum += matrix.values[at] * x[matrix.columns[at]];
    return sum;
}

static void multiply(struct program *p, const real *restrict direction, real *restrict product) {
    for (int i = 0; i < p->out_starts[ranks]; i++) p->outgoing[i] = direction[p->out_places[i]];
    if (p->is_persistent) IN_MPI(MPI_Startall(p->request_count, p->requests));
    else IN_MPI(make_requests(p, MPI_Irecv, MPI_Isend));
    for (size_t row = 0; row < p->rows; row++) product[row] = row_times(p->inner, row, direction);
    IN_MPI(MPI_Waitall(p->request_count, p->requests, p->statuses));
    for (size_t i = 0; i < p->outer_count; i++) product[p->outer_rows[i]] += row_times(p->outer, i, p->ghosts);
}

static real dot(struct program *p, const real *a, const real *b) {
    real mine = 0, total;
    if (sizeof(real) == sizeof(double)) {
#pragma omp simd reduction(+ : mine)
        for (size_t i = 0; i < p->rows; i++) mine += a[i] * b[i];
    } else if (p->rows) {
        mine = a[0] * b[0];
        for (size_t i = 1; i < p->rows; i++) mine += a[i] * b[i];
    }
    IN_MPI(MPI_Allreduce(&mine, &total, 1, p->type, p->sum, WORLD));
    return total;
}

static void step(struct program *p) {
    size_t rows = p->rows;
    real *x = p->x, *residual = p->residual, *direction = p->direction, *product = p->product;
    for (size_t i = 0; i < rows; i++) x[i] = 0, residual[i] = direction[i] = p->right_side[i];
    real square = dot(p, residual, residual);
    for (size_t iteration = 0; iteration < p->iterations; iteration++) {
        multiply(p, direction, product);
        real alpha = square / dot(p, direction, product);
#pragma omp simd
        for (size_t i = 0; i < rows; i++) x[i] += alpha * direction[i], residual[i] -= alpha * product[i];
        real next = dot(p, residual, residual), beta = next / square;
#pragma omp simd
        for (size_t i = 0; i < rows; i++) direction[i] = beta * direction[i] + residual[i];
        square = next;
    }
}

static const void *answer(struct program *p, size_t *len) {
    *len = p->rows;
    return p->x;
}

static void close_program(struct program *p) {
    for (int i = 0; p->is_persistent && i < p->request_count; i++) MPI_Request_free(&p->requests[i]);
    if (p->has_user_op) MPI_Type_free(&p->type), MPI_Op_free(&p->sum);
    free(p->x), free(p->residual), free(p->direction), free(p->product), free(p->ghosts), free(p->outgoing);
    free(p->in_counts), free(p->in_starts), free(p->out_counts), free(p->out_starts), free(p->out_places);
    free(p->requests), free(p->statuses), free(p);
}
