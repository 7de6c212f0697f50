/* The stencil on MPI. The end planes travel, with no packing, while the inner ones are stepped. */

#define COURANT2 0.25

struct program {
    size_t width, area, planes;
    double *fields[2];
    int now, is_persistent;
    MPI_Request halos[2][4];
};

typedef int receive_call(void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);
typedef int send_call(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);

static inline void make_halo(struct program *p, int field, receive_call *receive, send_call *send) {
    int down = (rank + ranks - 1) % ranks, up = (rank + 1) % ranks;
    double *slab = p->fields[field];
    MPI_Request *halo = p->halos[field];
    receive(slab, p->area, MPI_DOUBLE, down, 0, WORLD, &halo[0]);
    receive(slab + (p->planes + 1) * p->area, p->area, MPI_DOUBLE, up, 1, WORLD, &halo[1]);
    send(slab + p->planes * p->area, p->area, MPI_DOUBLE, up, 0, WORLD, &halo[2]);
    send(slab + p->area, p->area, MPI_DOUBLE, down, 1, WORLD, &halo[3]);
}

static struct program *open_program(const size_t *numbers, const void *const *arrays, const char *form) {
    struct program *p = allocate(1, sizeof *p);
    p->width = numbers[0], p->planes = numbers[1], p->area = p->width * p->width;
    p->now = 1, p->is_persistent = !strcmp(form, "persistent");
    size_t cells = (p->planes + 2) * p->area;
    for (int field = 0; field < 2; field++) {
        p->fields[field] = memcpy(allocate(cells, sizeof(double)), arrays[field], cells * sizeof(double));
        if (p->is_persistent) make_halo(p, field, MPI_Recv_init, MPI_Send_init);
    }
    return p;
}

/* Replaces a plane of the step before by that of the next. */
static void step_plane(size_t width, const double *restrict here, double *restrict plane) {
    const double *below = here - width * width, *above = here + width * width;
    for (size_t row = 1; row < width - 1; row++)
        for (size_t i = row * width + 1; i < (row + 1) * width - 1; i++) {
            double around = (below[i] + above[i]) + (here[i - width] + here[i + width]) + (here[i - 1] + here[i + 1]);
            plane[i] = (2 - 6 * COURANT2) * here[i] - plane[i] + COURANT2 * around;
        }
}

static void step(struct program *p) {
    double *now = p->fields[p->now], *before = p->fields[!p->now];
    size_t area = p->area, last = p->planes;
    if (p->is_persistent) IN_MPI(MPI_Startall(4, p->halos[p->now]));
    else IN_MPI(make_halo(p, p->now, MPI_Irecv, MPI_Isend));
    for (size_t plane = 2; plane < last; plane++) step_plane(p->width, now + plane * area, before + plane * area);
    MPI_Status statuses[4];
    IN_MPI(MPI_Waitall(4, p->halos[p->now], statuses));
    step_plane(p->width, now + area, before + area);
    if (last > 1) step_plane(p->width, now + last * area, before + last * area);
    p->now = !p->now;
}

static const void *answer(struct program *p, size_t *len) {
    *len = (p->planes + 2) * p->area;
    return p->fields[p->now];
}

static void close_program(struct program *p) {
    for (int field = 0; field < 2; field++) {
        for (int i = 0; p->is_persistent && i < 4; i++) MPI_Request_free(&p->halos[field][i]);
        free(p->fields[field]);
    }
    free(p);
}
