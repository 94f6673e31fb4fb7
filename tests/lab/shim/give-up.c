/* Makes a stock tool give up on a silent peer (LD_PRELOAD), as it would on an adapter.
 * Soft-RoCE takes the usual retry count, 7, to mean for ever.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <infiniband/verbs.h>

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	typeof(&ibv_modify_qp) real = dlvsym(RTLD_NEXT, "ibv_modify_qp", "IBVERBS_1.1");

	if (mask & IBV_QP_RETRY_CNT && attr->retry_cnt == 7)
		attr->retry_cnt = 6;
	return real(qp, attr, mask);
}
