/* The operations as an MPI program would write them. Types, ops and windows are made beforehand. */

#include <mpi.h>
#include <stdint.h>
#include <time.h>

#define WORLD MPI_COMM_WORLD
/* As in `case.rs`. */
enum { TARGET = 1, IN_FLIGHT = 64, COMPUTING_NS = 20000000 };

struct affine { double scale, shift; };
struct map { __float128 scale, shift; };
struct summary { double total; int64_t latest; };

/* MPI's order: b = op(a, b). */
#define USER_OP(name, T, ...) \
    static void name(void *in, void *inout, int *count, MPI_Datatype *type) { \
        const T *restrict earlier = in; \
        T *restrict later = inout; \
        for (int i = 0, n = *count; i < n; i++) { \
            T a = earlier[i], b = later[i]; \
            later[i] = __VA_ARGS__; \
        } \
    }
USER_OP(add_f64, double, a + b)
USER_OP(add_quad, __float128, a + b)
USER_OP(then, struct affine, (struct affine){b.scale * a.scale, b.scale * a.shift + b.shift})
USER_OP(then_map, struct map, (struct map){b.scale * a.scale, b.scale * a.shift + b.shift})
USER_OP(merge, struct summary,
        (struct summary){a.total + b.total, a.latest > b.latest ? a.latest : b.latest})

struct state {
    struct task task;
    void (*repeat)(struct state *, size_t);
    MPI_User_function *kernel;
    MPI_Datatype type, layout;
    MPI_Op op;
    MPI_Request request, halo[4];
    MPI_Comm ring;
    int *counts, *displacements;
    MPI_Win window;
    MPI_Aint *starts, element_bytes;
    int has_user_op, is_locked, layouts, accumulates;
    void *scratch, *last;
    uint64_t *signatures;
};

/* Defines a loop over the statements. Errors are fatal, as is MPI's default. */
#define LOOP(name, ...) \
    static void name(struct state *s, size_t calls) { \
        void *in = s->task.input, *out = s->task.output; \
        int n = s->task.count, rank = s->task.rank, ranks = s->task.ranks; \
        MPI_Datatype type = s->type; \
        while (calls--) { __VA_ARGS__; } \
    }

LOOP(allreduce, MPI_Allreduce(in, out, n, type, s->op, WORLD))
LOOP(iallreduce,
     MPI_Request request;
     MPI_Iallreduce(MPI_IN_PLACE, out, n, type, s->op, WORLD, &request);
     MPI_Wait(&request, MPI_STATUS_IGNORE))
LOOP(persistent, MPI_Start(&s->request); MPI_Wait(&s->request, MPI_STATUS_IGNORE))
LOOP(reduce, MPI_Reduce(in, rank ? NULL : out, n, type, s->op, 0, WORLD))
LOOP(reduce_scatter, MPI_Reduce_scatter_block(in, out, n, type, s->op, WORLD))
LOOP(scan, MPI_Scan(in, out, n, type, s->op, WORLD))
LOOP(barrier, MPI_Barrier(WORLD))
LOOP(broadcast, MPI_Bcast(out, n, type, 0, WORLD))
LOOP(gather, MPI_Gather(in, n, type, rank ? NULL : out, n, type, 0, WORLD))
LOOP(scatter, MPI_Scatter(rank ? NULL : in, n, type, out, n, type, 0, WORLD))
LOOP(allgather, MPI_Allgather(in, n, type, out, n, type, WORLD))
LOOP(alltoall, MPI_Alltoall(in, n, type, out, n, type, WORLD))

/* The least that a library would pay to hand a collective to MPI and keep its checks. The call must not
 * block, and two words of signature must reach whoever gets data. They overlap here, though a safe
 * library would have to compare them first. */
#define HANDED(name, check, ...) \
    LOOP(name##_handed, \
         MPI_Request requests[2]; \
         uint64_t *signature = s->signatures; \
         check; \
         __VA_ARGS__; \
         MPI_Waitall(2, requests, MPI_STATUSES_IGNORE))
#define FROM_ROOT MPI_Ibcast(signature, 2, MPI_UINT64_T, 0, WORLD, requests)
#define TO_ROOT MPI_Ireduce(signature, signature + 2, 2, MPI_UINT64_T, MPI_MAX, 0, WORLD, requests)
#define AMONG_ALL MPI_Iallgather(signature, 2, MPI_UINT64_T, signature + 2, 2, MPI_UINT64_T, WORLD, requests)
HANDED(broadcast, FROM_ROOT, MPI_Ibcast(out, n, type, 0, WORLD, requests + 1))
HANDED(gather, TO_ROOT, MPI_Igather(in, n, type, rank ? NULL : out, n, type, 0, WORLD, requests + 1))
HANDED(scatter, FROM_ROOT, MPI_Iscatter(rank ? NULL : in, n, type, out, n, type, 0, WORLD, requests + 1))
HANDED(allgather, AMONG_ALL, MPI_Iallgather(in, n, type, out, n, type, WORLD, requests + 1))
HANDED(alltoall, AMONG_ALL, MPI_Ialltoall(in, n, type, out, n, type, WORLD, requests + 1))

#define ROUND_TRIP(...) \
    if ((rank ^ 1) >= ranks) break; \
    if (rank % 2 == 0) MPI_Send(in, s->layouts, s->layout, rank ^ 1, 0, WORLD); \
    __VA_ARGS__; \
    if (rank % 2 == 1) MPI_Send(in, s->layouts, s->layout, rank ^ 1, 0, WORLD)
LOOP(round_trip,
     ROUND_TRIP(MPI_Recv(out, s->layouts, s->layout, rank ^ 1, 0, WORLD, MPI_STATUS_IGNORE)))
LOOP(recv_reduce,
     ROUND_TRIP(MPI_Recv(s->scratch, n, type, rank ^ 1, 0, WORLD, MPI_STATUS_IGNORE);
                s->kernel(s->scratch, out, &n, &type)))

/* The last message is kept, for the check. */
LOOP(recv_vec,
     ROUND_TRIP(MPI_Status status; int count;
                MPI_Probe(rank ^ 1, 0, WORLD, &status);
                MPI_Get_count(&status, type, &count);
                void *values = malloc(count * sizeof(double));
                MPI_Recv(values, count, type, rank ^ 1, 0, WORLD, MPI_STATUS_IGNORE);
                free(s->last), s->last = values))

#define HALO(receive, send, requests) do { \
    int left = (rank + ranks - 1) % ranks, right = (rank + 1) % ranks; \
    receive((double *)out + n, n, type, right, 0, WORLD, requests); \
    receive(out, n, type, left, 1, WORLD, requests + 1); \
    send(in, n, type, left, 0, WORLD, requests + 2); \
    send((double *)in + n, n, type, right, 1, WORLD, requests + 3); \
} while (0)
LOOP(halo, MPI_Request requests[4]; HALO(MPI_Irecv, MPI_Isend, requests); MPI_Waitall(4, requests, MPI_STATUSES_IGNORE))
LOOP(halo_init, HALO(MPI_Recv_init, MPI_Send_init, s->halo))
LOOP(halo_persistent, MPI_Startall(4, s->halo); MPI_Waitall(4, s->halo, MPI_STATUSES_IGNORE))
LOOP(message_rate,
     MPI_Request requests[IN_FLIGHT];
     if ((rank ^ 1) >= ranks) break;
     for (int i = 0; i < IN_FLIGHT; i++)
         if (rank % 2) MPI_Irecv((double *)out + i * n, n, type, rank ^ 1, 0, WORLD, requests + i);
         else MPI_Isend(in, n, type, rank ^ 1, 0, WORLD, requests + i);
     MPI_Waitall(IN_FLIGHT, requests, MPI_STATUSES_IGNORE);
     if (rank % 2) MPI_Send(NULL, 0, MPI_BYTE, rank ^ 1, 1, WORLD);
     else MPI_Recv(NULL, 0, MPI_BYTE, rank ^ 1, 1, WORLD, MPI_STATUS_IGNORE))

#define BLOCKS s->counts, s->displacements, type
LOOP(v_gather, MPI_Gatherv(in, n, type, rank ? NULL : out, BLOCKS, 0, WORLD))
LOOP(v_scatter, MPI_Scatterv(rank ? NULL : in, BLOCKS, out, n, type, 0, WORLD))
LOOP(v_allgather, MPI_Allgatherv(in, n, type, out, BLOCKS, WORLD))
LOOP(v_alltoall, MPI_Alltoallv(in, BLOCKS, out, BLOCKS, WORLD))
LOOP(neighbor_allgather, MPI_Neighbor_allgather(in, n, type, out, n, type, s->ring))
LOOP(neighbor_alltoall, MPI_Neighbor_alltoall(in, n, type, out, n, type, s->ring))
LOOP(new_window,
     double *base; MPI_Win window;
     MPI_Win_allocate(n * sizeof *base, sizeof *base, MPI_INFO_NULL, WORLD, &base, &window);
     memset(base, 1, n * sizeof *base);
     MPI_Win_free(&window))

static long long nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* The other ranks start the call, tell rank 0, and compute. */
#define OVERLAP(...) \
    MPI_Request request = MPI_REQUEST_NULL; \
    for (int peer = 1; !rank && peer < ranks; peer++) MPI_Recv(NULL, 0, MPI_BYTE, peer, 1, WORLD, MPI_STATUS_IGNORE); \
    __VA_ARGS__; \
    if (rank) MPI_Send(NULL, 0, MPI_BYTE, 0, 1, WORLD); \
    for (long long start = nanoseconds(); rank && nanoseconds() - start < COMPUTING_NS;) {} \
    MPI_Wait(&request, MPI_STATUS_IGNORE)
LOOP(overlap_send,
     OVERLAP(if (rank == 0) MPI_Isend(in, n, type, 1, 0, WORLD, &request);
             if (rank == 1) MPI_Irecv(out, n, type, 0, 0, WORLD, &request)))
LOOP(overlap_receive,
     OVERLAP(if (rank == 0) MPI_Irecv(s->scratch, n, type, 1, 0, WORLD, &request);
             if (rank == 1) MPI_Isend(in, n, type, 0, 0, WORLD, &request));
     if (rank == 0) s->kernel(s->scratch, out, &n, &type))
LOOP(overlap_allreduce, OVERLAP(MPI_Iallreduce(in, out, n, type, s->op, WORLD, &request)))

/* The displacement of an element of a rank's window. */
#define AT(rank, element) (s->starts[rank] + (MPI_Aint)(element) * s->element_bytes)
LOOP(accumulate,
     if (rank) break;
     for (int i = 0; i < s->accumulates; i++)
         MPI_Accumulate(in, n, type, TARGET, AT(TARGET, i * n), s->layouts, s->layout, s->op, s->window);
     MPI_Win_flush(TARGET, s->window))
/* MPI_Accumulate refuses a user op. */
LOOP(lock_get_add_put,
     if (rank) break;
     for (int i = 0; i < s->accumulates; i++) {
         MPI_Win_lock(MPI_LOCK_EXCLUSIVE, TARGET, 0, s->window);
         MPI_Get(s->scratch, n, type, TARGET, AT(TARGET, i * n), s->layouts, s->layout, s->window);
         MPI_Win_flush_local(TARGET, s->window);
         s->kernel(in, s->scratch, &n, &type);
         MPI_Put(s->scratch, n, type, TARGET, AT(TARGET, i * n), s->layouts, s->layout, s->window);
         MPI_Win_unlock(TARGET, s->window);
     })
LOOP(put,
     if (rank) break;
     MPI_Put(in, n, type, TARGET, AT(TARGET, 0), n, type, s->window);
     MPI_Win_flush(TARGET, s->window))
LOOP(locked_put,
     if (rank) break;
     MPI_Win_lock(MPI_LOCK_SHARED, TARGET, 0, s->window);
     MPI_Put(in, n, type, TARGET, AT(TARGET, 0), n, type, s->window);
     MPI_Win_unlock(TARGET, s->window))
LOOP(get,
     if (rank) break;
     MPI_Get(out, n, type, TARGET, AT(TARGET, 0), n, type, s->window);
     MPI_Win_flush(TARGET, s->window))
/* Each fence closes one epoch and opens the next. */
LOOP(fence,
     MPI_Accumulate(in, n, type, (rank + 1) % ranks, AT((rank + 1) % ranks, 0), n, type,
                    s->op, s->window);
     MPI_Win_fence(0, s->window))

typedef void loop(struct state *, size_t);
static const struct { const char *name; loop *repeat, *handed; } LOOPS[] = {
    {"allreduce", allreduce}, {"iallreduce", iallreduce}, {"persistent", persistent},
    {"reduce", reduce}, {"reduce_scatter", reduce_scatter}, {"scan", scan},
    {"recv_reduce", recv_reduce}, {"barrier", barrier}, {"broadcast", broadcast, broadcast_handed},
    {"gather", gather, gather_handed}, {"scatter", scatter, scatter_handed},
    {"allgather", allgather, allgather_handed}, {"alltoall", alltoall, alltoall_handed},
    {"round_trip", round_trip}, {"round_trip_strided", round_trip}, {"accumulate", accumulate},
    {"strided", accumulate}, {"indexed", accumulate}, {"stream", accumulate}, {"put", put},
    {"locked_put", locked_put}, {"get", get}, {"fence", fence}, {"fence_copy", fence},
    {"fence_passive", fence}, {"recv_vec", recv_vec}, {"halo_lent", halo}, {"halo_owned", halo},
    {"halo_persistent", halo_persistent}, {"message_rate", message_rate}, {"v_gather", v_gather},
    {"v_scatter", v_scatter}, {"v_allgather", v_allgather}, {"v_alltoall", v_alltoall},
    {"neighbor_allgather", neighbor_allgather}, {"neighbor_alltoall", neighbor_alltoall},
    {"new_window", new_window}, {"overlap_send", overlap_send}, {"overlap_receive", overlap_receive},
    {"overlap_allreduce", overlap_allreduce},
};

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define ALLREDUCE_INIT MPI_Allreduce_init
#elif defined OPEN_MPI
#include <mpi-ext.h>
#define ALLREDUCE_INIT MPIX_Allreduce_init
#endif

/* Whether this MPI accepts a sum of MPI_REAL16. The benchmark then checks that it is right. */
static int sums_real16(MPI_Datatype *type) {
#ifdef MPI_REAL16
    __float128 a = 1, b = 1;
    *type = MPI_REAL16;
    if (*type == MPI_DATATYPE_NULL) return 0;
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    return MPI_Allreduce(&a, &b, 1, *type, MPI_SUM, MPI_COMM_SELF) == MPI_SUCCESS;
#else
    return 0;
#endif
}

static int choose_op(struct state *s) {
    const char *element = s->task.element;
    s->type = MPI_DOUBLE, s->op = MPI_SUM;
    s->kernel = is(element, "f64") ? add_f64 : is(element, "quad") ? add_quad
              : is(element, "struct") ? then : is(element, "maps") ? then_map : merge;
    if (is(s->task.form, "REAL16")) return sums_real16(&s->type);
    if (s->kernel != add_f64) {
        MPI_Type_contiguous(s->kernel == then_map ? 4 : 2, MPI_UINT64_T, &s->type);
        MPI_Type_commit(&s->type);
        MPI_Op_create(s->kernel, s->kernel != then && s->kernel != then_map, &s->op);
        s->has_user_op = 1;
    }
    return 1;
}

static void choose_layout(struct state *s) {
    struct task *task = &s->task;
    s->layout = s->type, s->layouts = task->count;
    if (strstr(task->operation, "strided")) MPI_Type_vector(task->count, 1, 2, s->type, &s->layout);
    if (is(task->operation, "indexed"))
        MPI_Type_create_indexed_block(task->count, 1, task->indices, s->type, &s->layout);
    if (s->layout != s->type) MPI_Type_commit(&s->layout), s->layouts = 1;
}

/* MPI allocates the window, so that it can lie in shared memory. */
static void open_window(struct state *s, int element_bytes) {
    struct task *task = &s->task;
    char *base;
    /* Whole cache lines: with other sizes, MPICH 4.0.2 gets from the wrong place. */
    MPI_Win_allocate((task->output_bytes / 64 + 2) * 64, 1, MPI_INFO_NULL, WORLD, &base, &s->window);
    /* Open MPI 4 aligns a window to 8 bytes, too little for a quad. Each part starts a cache line. */
    MPI_Aint start = -(size_t)base % 64;
    int size;
    MPI_Comm_size(WORLD, &size);
    s->starts = malloc(size * sizeof start), s->element_bytes = element_bytes;
    MPI_Allgather(&start, 1, MPI_AINT, s->starts, 1, MPI_AINT, WORLD);
    if (task->output_bytes) task->output = memcpy(base + start, task->output, task->output_bytes);

    s->accumulates = is(task->operation, "stream") ? task->stream : 1;
    if (s->has_user_op) s->repeat = lock_get_add_put;
    else if (s->repeat == fence) MPI_Win_fence(0, s->window);
    else if (s->repeat != locked_put) MPI_Win_lock_all(0, s->window), s->is_locked = 1;
}

static void *open_case(struct task *task) {
    struct state *s = calloc(1, sizeof *s);
    s->task = *task, s->window = MPI_WIN_NULL, s->request = MPI_REQUEST_NULL;
    for (size_t i = 0; i < sizeof LOOPS / sizeof *LOOPS; i++)
        if (is(task->operation, LOOPS[i].name)) s->repeat = is(task->form, "handed") ? LOOPS[i].handed : LOOPS[i].repeat;
    if (!s->repeat || !choose_op(s)) return free(s), NULL;
    int bytes;
    MPI_Type_size(s->type, &bytes);
    choose_layout(s);
    s->scratch = malloc((size_t)task->count * bytes);
    s->signatures = calloc(2 + 2 * task->ranks, sizeof *s->signatures);
    s->counts = malloc(task->ranks * sizeof(int)), s->displacements = malloc(task->ranks * sizeof(int));
    for (int i = 0; i < task->ranks; i++) s->counts[i] = task->count, s->displacements[i] = i * task->count;
    s->ring = MPI_COMM_NULL;
    if (strstr(task->operation, "neighbor")) MPI_Cart_create(WORLD, 1, &task->ranks, (int[]){1}, 0, &s->ring);
    if (s->repeat == halo_persistent) halo_init(s, 1);
    if (s->repeat == persistent)
        ALLREDUCE_INIT(MPI_IN_PLACE, task->output, task->count, s->type, s->op, WORLD,
                       MPI_INFO_NULL, &s->request);
    if (s->repeat == accumulate || s->repeat == put || s->repeat == locked_put || s->repeat == get ||
        s->repeat == fence)
        open_window(s, bytes);
    task->output = s->task.output;
    return s;
}

static void repeat_case(void *state, size_t calls) {
    struct state *s = state;
    s->repeat(s, calls);
}

static void settle(void *state) {
    struct state *s = state;
    if (s->is_locked) MPI_Win_sync(s->window);
    if (s->last) memcpy(s->task.output, s->last, s->task.output_bytes), free(s->last), s->last = NULL;
    if (s->repeat == fence) MPI_Win_fence(0, s->window);
    MPI_Barrier(WORLD);
    if (s->is_locked) MPI_Win_sync(s->window);
}

static void close_case(void *state) {
    struct state *s = state;
    if (s->is_locked) MPI_Win_unlock_all(s->window);
    if (s->window != MPI_WIN_NULL) MPI_Win_free(&s->window);
    if (s->request != MPI_REQUEST_NULL) MPI_Request_free(&s->request);
    if (s->layout != s->type) MPI_Type_free(&s->layout);
    if (s->has_user_op) MPI_Op_free(&s->op), MPI_Type_free(&s->type);
    for (int i = 0; s->repeat == halo_persistent && i < 4; i++) MPI_Request_free(s->halo + i);
    if (s->ring != MPI_COMM_NULL) MPI_Comm_free(&s->ring);
    free(s->counts), free(s->displacements), free(s->last);
    free(s->scratch), free(s->signatures), free(s->starts);
    free(s);
}

static void start(int *rank, int *ranks) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, rank);
    MPI_Comm_size(WORLD, ranks);
}

static void stop(void) { MPI_Finalize(); }

const struct peer reducible_peer = {start, stop, open_case, repeat_case, settle, close_case};
