/* mckey leaves without waiting for its sends, so Soft-RoCE may never make them. This holds it back. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <rdma/rdma_cma.h>
#include <unistd.h>

int rdma_leave_multicast(struct rdma_cm_id *id, struct sockaddr *group) {
    int (*real)(struct rdma_cm_id *, struct sockaddr *) = dlsym(RTLD_NEXT, "rdma_leave_multicast");
    sleep(2);
    return real(id, group);
}
