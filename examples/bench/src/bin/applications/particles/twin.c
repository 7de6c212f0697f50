/* The particles on MPI. MPI_Accumulate takes no user's op, so the charge that falls on the next rank's first row is
   accumulated there only if this MPI sums MPI_REAL16. Otherwise it is sent, and the owner adds it. */

struct particle {
    double y, x, down, across, charge;
};

struct program {
    size_t height, width, first_row, rows, count, capacity;
    /* Each has room for every particle, so that a receive needs no probe. */
    struct particle *particles, *leaving[2], *arriving[2];
    int leaving_counts[2], neighbours[2];
    /* The rank's rows, and then a guard row that stands for the next rank's first. */
    __float128 *grid, *incoming;
    MPI_Datatype real16;
    MPI_Win window;
};

static struct program *open_program(const size_t *numbers, const void *const *arrays, const char *form) {
    int accumulates = !strcmp(form, "REAL16");
    if (accumulates && real16() == MPI_DATATYPE_NULL) return NULL;
    struct program *p = allocate(1, sizeof *p);
    p->height = numbers[0], p->width = numbers[1], p->count = numbers[2], p->capacity = numbers[3];
    p->first_row = share(p->height, rank), p->rows = share(p->height, rank + 1) - p->first_row;
    p->neighbours[0] = (rank + ranks - 1) % ranks, p->neighbours[1] = (rank + 1) % ranks;
    size_t size = sizeof(struct particle), cells = (p->rows + 1) * p->width;
    p->particles = memcpy(allocate(p->capacity, size), arrays[0], p->count * size);
    for (int way = 0; way < 2; way++)
        p->leaving[way] = allocate(p->capacity, size), p->arriving[way] = allocate(p->capacity, size);
    p->incoming = allocate(p->width, sizeof(__float128)), p->window = MPI_WIN_NULL;
    if (accumulates) {
        /* MPI allocates the window, so that it can lie in shared memory. */
        p->real16 = real16();
        MPI_Win_allocate(cells * sizeof(__float128), sizeof(__float128), MPI_INFO_NULL, WORLD, &p->grid, &p->window);
    } else {
        p->grid = allocate(cells, sizeof(__float128));
    }
    return p;
}

static inline double wrap(double position, double period) {
    return position < 0 ? position + period : position >= period ? position - period : position;
}

static void drift(struct program *p) {
    double height = p->height, width = p->width, top = p->first_row, bottom = top + p->rows;
    struct particle *at = p->particles, *end = at + p->count;
    p->leaving_counts[0] = p->leaving_counts[1] = 0;
    while (at < end) {
        double y = at->y + at->down;
        at->y = wrap(y, height), at->x = wrap(at->x + at->across, width);
        if (y >= top && y < bottom) {
            at++;
        } else {
            int way = at->down > 0;
            p->leaving[way][p->leaving_counts[way]++] = *at;
            *at = *--end;
        }
    }
    p->count = end - p->particles;
}

static void migrate(struct program *p) {
    enum { SIZE = sizeof(struct particle) };
    MPI_Request requests[4];
    MPI_Status statuses[4];
    int bytes[2];
    IN_MPI({
        for (int way = 0; way < 2; way++)
            MPI_Irecv(p->arriving[way], p->capacity * SIZE, MPI_BYTE, p->neighbours[!way], way, WORLD, &requests[way]);
        for (int way = 0; way < 2; way++)
            MPI_Isend(p->leaving[way], p->leaving_counts[way] * SIZE, MPI_BYTE, p->neighbours[way], way, WORLD,
                      &requests[2 + way]);
        MPI_Waitall(4, requests, statuses);
        for (int way = 0; way < 2; way++) MPI_Get_count(&statuses[way], MPI_BYTE, &bytes[way]);
    });
    for (int way = 0; way < 2; way++) {
        memcpy(p->particles + p->count, p->arriving[way], bytes[way]);
        p->count += bytes[way] / SIZE;
    }
}

static void deposit(struct program *p) {
    size_t width = p->width;
    memset(p->grid, 0, (p->rows + 1) * width * sizeof(__float128));
    for (size_t i = 0; i < p->count; i++) {
        struct particle particle = p->particles[i];
        int row = particle.y, left = particle.x, right = left + 1 == width ? 0 : left + 1;
        double down = particle.y - row, across = particle.x - left;
        double upper = particle.charge * (1 - down), lower = particle.charge * down;
        __float128 *cells = p->grid + (row - p->first_row) * width;
        cells[left] += upper * (1 - across), cells[right] += upper * across;
        cells[width + left] += lower * (1 - across), cells[width + right] += lower * across;
    }
}

static void add_guard_row(struct program *p) {
    int width = p->width, bytes = width * sizeof(__float128);
    __float128 *guard = p->grid + p->rows * width;
    if (p->window != MPI_WIN_NULL) {
        IN_MPI({
            MPI_Win_fence(MPI_MODE_NOPRECEDE, p->window);
            MPI_Accumulate(guard, width, p->real16, p->neighbours[1], 0, width, p->real16, MPI_SUM, p->window);
            MPI_Win_fence(MPI_MODE_NOSTORE | MPI_MODE_NOSUCCEED, p->window);
        });
        return;
    }
    IN_MPI(MPI_Sendrecv(guard, bytes, MPI_BYTE, p->neighbours[1], 2, p->incoming, bytes, MPI_BYTE, p->neighbours[0], 2,
                        WORLD, MPI_STATUS_IGNORE));
    for (int i = 0; i < width; i++) p->grid[i] += p->incoming[i];
}

static void step(struct program *p) {
    drift(p);
    migrate(p);
    deposit(p);
    add_guard_row(p);
}

static const void *answer(struct program *p, size_t *len) {
    *len = p->rows * p->width;
    return p->grid;
}

static void close_program(struct program *p) {
    if (p->window != MPI_WIN_NULL) MPI_Win_free(&p->window);
    else free(p->grid);
    for (int way = 0; way < 2; way++) free(p->leaving[way]), free(p->arriving[way]);
    free(p->particles), free(p->incoming), free(p);
}
