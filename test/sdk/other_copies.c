/* Plays an app's own XNNPACK, pthreadpool and cpuinfo, which Wick must neither clash with nor call. */
#include <stdlib.h>

void xnn_initialize(void) { abort(); }
void xnn_create_subgraph(void) { abort(); }
void pthreadpool_get_threads_count(void) { abort(); }
void cpuinfo_initialize(void) { abort(); }
