/* What the twins share. Each is this text followed by its own, built as a library. */

#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define WORLD MPI_COMM_WORLD

/* A twin defines these. `open_program` gives null if this MPI can't run the form. */
struct program;
static struct program *open_program(const size_t *numbers, const void *const *arrays, const char *form);
static void step(struct program *);
static const void *answer(struct program *, size_t *len);
static void close_program(struct program *);

static int rank, ranks;

/* Where a rank's part of `total` things begins. */
static inline size_t share(size_t total, int part) { return total * part / ranks; }

/* Zeros, aligned to a cache line. */
static void *allocate(size_t count, size_t size) {
    size_t bytes = (count * size / 64 + 1) * 64;
    void *memory = aligned_alloc(64, bytes);
    if (!memory) abort();
    return memset(memory, 0, bytes);
}

/* MPI_REAL16 if this MPI sums it as binary128, and otherwise the null type. It is optional, and some MPIs take it
   for a long double. */
static inline MPI_Datatype real16(void) {
#ifdef MPI_REAL16
    if (MPI_REAL16 == MPI_DATATYPE_NULL) return MPI_DATATYPE_NULL;
    __float128 third = (__float128)1 / 3, sum = 1;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    int error = MPI_Reduce_local(&third, &sum, 1, MPI_REAL16, MPI_SUM);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
    if (error == MPI_SUCCESS && sum == 1 + third) return MPI_REAL16;
#endif
    return MPI_DATATYPE_NULL;
}

static struct {
    int is_on;
    size_t spans;
    double seconds;
} profile;

static double read_clock(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

/* Marks a run of MPI calls. In a timed turn it costs two branches that are never taken. */
#define IN_MPI(...)                                                                                                    \
    do {                                                                                                               \
        double began = __builtin_expect(profile.is_on, 0) ? read_clock() : 0;                                          \
        __VA_ARGS__;                                                                                                   \
        if (__builtin_expect(profile.is_on, 0)) profile.seconds += read_clock() - began, profile.spans++;              \
    } while (0)

static void run(struct program *program, size_t steps) {
    while (steps--) step(program);
}

/* A span reads the clock twice, and about one reading's cost falls inside it. Both are taken out. */
static double share_in_mpi(struct program *program, size_t steps) {
    enum { READINGS = 200 };
    double first = read_clock(), start = first;
    for (int i = 0; i < READINGS; i++) start = read_clock();
    double reading = (start - first) / READINGS;
    profile.is_on = 1, profile.spans = 0, profile.seconds = 0;
    run(program, steps);
    double total = read_clock() - start, overhead = profile.spans * reading;
    profile.is_on = 0;
    return (profile.seconds - overhead) / (total - 2 * overhead);
}

static void start_mpi(int *rank_out, int *ranks_out) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, rank_out);
    MPI_Comm_size(WORLD, ranks_out);
}

static void barrier(void) { MPI_Barrier(WORLD); }

static void stop_mpi(void) { MPI_Finalize(); }

/* Another twin's library may have started MPI. */
static struct program *join_and_open(const size_t *numbers, const void *const *arrays, const char *form) {
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    return open_program(numbers, arrays, form);
}

const struct {
    void (*start)(int *, int *), (*barrier)(void), (*stop)(void);
    struct program *(*open)(const size_t *, const void *const *, const char *);
    void (*run)(struct program *, size_t);
    double (*share_in_mpi)(struct program *, size_t);
    const void *(*answer)(struct program *, size_t *);
    void (*close)(struct program *);
} twin = {start_mpi, barrier, stop_mpi, join_and_open, run, share_in_mpi, answer, close_program};

