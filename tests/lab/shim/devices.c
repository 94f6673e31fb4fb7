/* A libibverbs.so.1 with devices that Soft-RoCE cannot imitate. Debian's tools and ibv both load it.
 *
 * SHIM_XDR    port 1 of "full" runs at XDR, for callers whose struct has room to say so
 * SHIM_FAULT  "crash" or "hang": what opening "full" does
 */
#include <arpa/inet.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#undef ibv_query_port

enum { FULL, NOISE, OLD, CLOSED, DEVICES };
static const char *const names[] = {"full", "noise", "old", "closed"};
static const int port_counts[] = {10, 2, 1, 1};
static struct ibv_device devices[DEVICES];

static int kind(struct ibv_context *context) { return context->device - devices; }

struct ibv_device **ibv_get_device_list(int *count)
{
	struct ibv_device **list = calloc(DEVICES + 1, sizeof(*list));
	for (int i = 0; i < DEVICES; i++) {
		list[i] = &devices[i];
		strcpy(devices[i].name, names[i]);
		snprintf(devices[i].ibdev_path, IBV_SYSFS_PATH_MAX, "%s/class/infiniband/%s",
			 getenv("SHIM_SYSFS"), names[i]);
	}
	devices[NOISE].transport_type = IBV_TRANSPORT_IWARP;
	if (count)
		*count = DEVICES;
	return list;
}

void ibv_free_device_list(struct ibv_device **list) { free(list); }
const char *ibv_get_device_name(struct ibv_device *device) { return device->name; }
__be64 ibv_get_device_guid(struct ibv_device *device) { return htobe64(0x2c90300000000 + (device - devices)); }
int ibv_close_device(struct ibv_context *context) { return 0; }

/* Bytes that differ from field to field, so that no two fields can be swapped unnoticed. */
static void fill(void *memory, size_t size, unsigned seed)
{
	for (size_t i = 0; i < size; i++)
		((unsigned char *)memory)[i] = (seed = seed * 1103515245 + 12345) >> 16;
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *attr)
{
	fill(attr, sizeof(*attr), kind(context));
	strcpy(attr->fw_ver, kind(context) == OLD ? "" : "28.41.1000");
	attr->phys_port_cnt = port_counts[kind(context)];
	if (kind(context) == FULL) {
		attr->device_cap_flags = ~0u;
		attr->atomic_cap = IBV_ATOMIC_GLOB;
	}
	if (kind(context) == OLD)
		attr->max_srq = attr->max_fmr = 0;
	return 0;
}

static int query_device_ex(struct ibv_context *context, const struct ibv_query_device_ex_input *input,
			   struct ibv_device_attr_ex *attr, size_t size)
{
	if (kind(context) == FULL)
		memset(attr, 0xff, size);
	else
		fill(attr, size, 7);
	return ibv_query_device(context, &attr->orig_attr);
}

static int query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr, size_t size)
{
	struct ibv_port_attr known;
	fill(&known, sizeof(known), port);
	if (kind(context) != NOISE) {
		known.state = port % 6;
		known.phys_state = port - 1;
		known.max_mtu = known.max_vl_num = port % 7;
		known.active_mtu = (port + 1) % 7;
		known.active_width = 1 << (port - 1) % 6;
		known.active_speed = port <= 8 ? 1 << (port - 1) : 3;
		known.link_layer = port % 4;
	}
	known.gid_tbl_len = kind(context) == OLD ? 0 : 4;
	memset(attr, 0, size);
	memcpy(attr, &known, size < 52 ? size : 52);
	if (getenv("SHIM_XDR") && port == 1 && size >= 56)
		((uint32_t *)attr)[13] = 256;
	return 0;
}

int ibv_query_port(struct ibv_context *context, uint8_t port, struct _compat_ibv_port_attr *attr)
{
	return query_port(context, port, (struct ibv_port_attr *)attr, 48);
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	const char *fault = device == &devices[FULL] ? getenv("SHIM_FAULT") : NULL;
	if (fault && !strcmp(fault, "crash"))
		raise(SIGABRT);
	if (fault)
		pause();
	if (device == &devices[CLOSED]) {
		errno = EIO;
		return NULL;
	}
	struct verbs_context *extended = calloc(1, sizeof(*extended));
	extended->context.device = device;
	extended->context.num_comp_vectors = 63;
	if (device != &devices[OLD]) {
		extended->sz = sizeof(*extended);
		extended->context.abi_compat = __VERBS_ABI_IS_EXTENDED;
		extended->query_device_ex = query_device_ex;
		extended->query_port = query_port;
	}
	return &extended->context;
}

static const char *const gids[] = {"fe80::2:c903:f9:bfa1", "::1.2.3.4", "2001:db8::", "::ffff:10.0.0.1"};

int ibv_query_gid(struct ibv_context *context, uint8_t port, int index, union ibv_gid *gid)
{
	return inet_pton(AF_INET6, gids[index], gid) != 1;
}

int ibv_query_gid_type(struct ibv_context *context, uint8_t port, unsigned index, int *type)
{
	*type = index % 2;
	return 0;
}

ssize_t _ibv_query_gid_table(struct ibv_context *context, struct ibv_gid_entry *entries, size_t room,
			     uint32_t flags, size_t size)
{
	int count = kind(context) == OLD ? 0 : 4 * port_counts[kind(context)];
	for (int i = 0; i < count; i++) {
		entries[i].port_num = i / 4 + 1;
		entries[i].gid_index = i % 4;
		entries[i].gid_type = i % 2 ? IBV_GID_TYPE_ROCE_V2 : IBV_GID_TYPE_ROCE_V1;
		ibv_query_gid(context, 1, i % 4, &entries[i].gid);
	}
	return count;
}

int ibv_read_sysfs_file(const char *folder, const char *name, char *text, size_t size)
{
	return strstr(folder, "/full") ? snprintf(text, size, "MT_0000000838") : -1;
}
