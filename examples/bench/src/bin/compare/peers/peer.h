/* What a peer gives the benchmark. The driver puts this text before each peer's own. */

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

struct task {
    /* The names and the indices last only until `open` returns. */
    const char *operation, *element, *form;
    int rank, ranks, count, stream;
    const int *indices;
    /* `open` may move the output, with its contents, into a window. */
    void *input, *output;
    size_t output_bytes;
};

struct peer {
    void (*start)(int *rank, int *ranks);
    void (*stop)(void);
    /* Returns the state that the others take, or null if the peer has no such form. */
    void *(*open)(struct task *);
    void (*repeat)(void *, size_t calls);
    void (*barrier)(void *);
    void (*close)(void *);
};

static inline int is(const char *name, const char *other) { return strcmp(name, other) == 0; }
