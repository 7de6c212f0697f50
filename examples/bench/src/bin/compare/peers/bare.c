/* An f64 allreduce on two threads with no library and no checks.
 *
 * A payload that fits travels in the cache line of its flag. Otherwise there are three forms.
 * "direct": each rank reduces half of both inputs into both outputs.
 * "pull": each rank reads all of the other's input, and writes only its own output.
 * "ring": each rank sees only shared slots, as a process would. */

#include <stdatomic.h>

enum { INLINE = 7, SLOT = 2048, SLOTS = 8, AHEAD = 256 };

typedef double block __attribute__((vector_size(64), aligned(8)));

struct line { _Alignas(128) atomic_size_t turn; double payload[INLINE]; };

static struct rank {
    struct line lines[2], filled;
    _Alignas(128) double slots[SLOTS][SLOT];
    _Alignas(128) struct task task;
    _Alignas(128) size_t turn, short_turn, chunks;
    void (*long_form)(struct rank *);
} ranks[2];

static struct rank *other(struct rank *me) { return &ranks[me == ranks]; }

static void await(atomic_size_t *flag, size_t turn) {
    while (atomic_load_explicit(flag, memory_order_acquire) < turn) {}
}

/* Two lines alternate, so that a payload is never overwritten before it is read. */
static const double *swap(struct rank *me, const double *payload, int count) {
    size_t turn = ++me->turn;
    struct line *mine = &me->lines[turn % 2], *theirs = &other(me)->lines[turn % 2];
    for (int i = 0; i < count; i++) mine->payload[i] = payload[i];
    atomic_store_explicit(&mine->turn, turn, memory_order_release);
    await(&theirs->turn, turn);
    return theirs->payload;
}

/* With both ranks in one line, the later one learns of the other as it takes the line to write. */
static double swap_one(struct rank *me, double value) {
    static _Alignas(128) struct { atomic_size_t turn; double payload[2]; } halves[2];
    size_t turn = ++me->short_turn, mine = me - ranks;
    halves[mine].payload[turn % 2] = value;
    atomic_store_explicit(&halves[mine].turn, turn, memory_order_release);
    await(&halves[1 - mine].turn, turn);
    return halves[1 - mine].payload[turn % 2];
}

static void meet(void *me) { swap_one(me, 0); }

static void add(double *restrict out, const double *a, const double *b, int count) {
    for (int i = 0; i < count; i++) out[i] = a[i] + b[i];
}

static void direct(struct rank *me) {
    int n = me->task.count, middle = n / 16 * 8;
    int from = me == ranks ? 0 : middle, to = me == ranks ? middle : n;
    const double *a = ranks[0].task.input, *b = ranks[1].task.input;
    double *x = ranks[0].task.output, *y = ranks[1].task.output;
    meet(me);
    /* One block at a time, with the next lines asked for early: half of them are in the other core. */
    int at = from;
    for (; at + 8 <= to; at += 8) {
        __builtin_prefetch(a + at + AHEAD), __builtin_prefetch(b + at + AHEAD);
        if (at + AHEAD < to)
            __builtin_prefetch(x + at + AHEAD, 1), __builtin_prefetch(y + at + AHEAD, 1);
        *(block *)(x + at) = *(block *)(y + at) = *(block *)(a + at) + *(block *)(b + at);
    }
    for (; at < to; at++) x[at] = y[at] = a[at] + b[at];
    meet(me);
}

static void pull(struct rank *me) {
    meet(me);
    add(me->task.output, ranks[0].task.input, ranks[1].task.input, me->task.count);
    meet(me);
}

/* A rank is at most one chunk ahead of the other, so a slot is free when its turn comes again. */
static void ring(struct rank *me) {
    const double *in = me->task.input;
    double *out = me->task.output;
    for (int at = 0, n = me->task.count; at < n; at += SLOT) {
        int count = n - at < SLOT ? n - at : SLOT;
        size_t chunk = ++me->chunks;
        memcpy(me->slots[chunk % SLOTS], in + at, count * sizeof *in);
        atomic_store_explicit(&me->filled.turn, chunk, memory_order_release);
        await(&other(me)->filled.turn, chunk);
        add(out + at, in + at, other(me)->slots[chunk % SLOTS], count);
    }
}

static void repeat(void *state, size_t calls) {
    struct rank *me = state;
    int n = me->task.count;
    const double *in = me->task.input;
    double *out = me->task.output;
    while (calls--) {
        if (n == 1) *out = *in + swap_one(me, *in);
        else if (n <= INLINE) add(out, in, swap(me, in, n), n);
        else me->long_form(me);
    }
}

static void *open_case(struct task *task) {
    if (!is(task->operation, "allreduce") || !is(task->element, "f64")) return NULL;
    struct rank *me = &ranks[task->rank];
    me->task = *task;
    me->long_form = is(task->form, "ring") ? ring : is(task->form, "pull") ? pull : direct;
    return me;
}

static void start(int *rank, int *size) {}
static void stop(void) {}

const struct peer reducible_peer = {start, stop, open_case, repeat, meet, meet};
