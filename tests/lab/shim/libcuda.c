/* Stands in for NVIDIA's libcuda.so.1, with two GPUs whose memory is a file in RAM.
 *
 * As on a real GPU, the CPU faults on a device address, and so ibv_reg_mr fails with EFAULT. With
 * CUDA_PEERMEM the address is ordinary memory, which is how it looks to the kernel's RDMA stack once
 * nvidia-peermem is loaded. The exported descriptor is for SHIM_DMA_BUF in faults.c.
 *
 * CUDA_PEERMEM=1      ibv_reg_mr can pin the memory
 * CUDA_NO_DMA_BUF=1   the device attribute says that there is no dma-buf
 * CUDA_FAIL=FUNCTION  that function fails as it commonly does
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SUCCESS, INVALID_VALUE, OUT_OF_MEMORY, NO_DEVICE = 100, INVALID_CONTEXT = 201, NOT_SUPPORTED = 801 };

#define FAIL_WITH(code) if (getenv("CUDA_FAIL") && !strcmp(getenv("CUDA_FAIL"), __func__)) return code
#define GPU_PAGE 65536

/* A context has one allocation, whose file starts at its first whole GPU page. */
struct context {
	int file;
	uint64_t pages;
	size_t length;
	char *view;
};
static __thread struct context *current;

static void *idle(void *unused) { while (pause()); return NULL; }

int cuInit(unsigned flags)
{
	pthread_t thread;
	FAIL_WITH(NO_DEVICE);
	/* The real library starts threads too. */
	return pthread_create(&thread, NULL, idle, NULL);
}

int cuGetErrorName(int code, const char **name)
{
	*name = code == NO_DEVICE ? "CUDA_ERROR_NO_DEVICE" : code == OUT_OF_MEMORY ? "CUDA_ERROR_OUT_OF_MEMORY" :
		code == NOT_SUPPORTED ? "CUDA_ERROR_NOT_SUPPORTED" : NULL;
	return *name ? SUCCESS : INVALID_VALUE;
}

int cuDeviceGetCount(int *count) { *count = 2; return SUCCESS; }
int cuDeviceGet(int *device, int index) { *device = index; return SUCCESS; }

int cuDeviceGetAttribute(int *value, int attribute, int device)
{
	*value = !getenv("CUDA_NO_DMA_BUF");
	return attribute == 124 ? SUCCESS : INVALID_VALUE;
}

int cuDeviceGetPCIBusId(char *text, int length, int device)
{
	return snprintf(text, length, "0000:%XA:00.0", device + 1) < 0;
}

int cuCtxCreate_v2(struct context **context, unsigned flags, int device)
{
	return !(current = *context = calloc(1, sizeof(struct context)));
}

int cuCtxDestroy_v2(struct context *context) { current = NULL; return SUCCESS; }
int cuCtxSetCurrent(struct context *context) { current = context; return SUCCESS; }
int cuCtxSynchronize(void) { return current ? SUCCESS : INVALID_CONTEXT; }

int cuMemAlloc_v2(uint64_t *address, size_t length)
{
	FAIL_WITH(OUT_OF_MEMORY);
	if (!current)
		return INVALID_CONTEXT;
	/* The address is not aligned to a page, and the memory is not zeroed. */
	uint64_t room = (uint64_t)mmap(NULL, length + 2 * GPU_PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	current->pages = (room / GPU_PAGE + 2) * GPU_PAGE;
	*address = current->pages - 512;
	current->length = length - 512;
	current->file = memfd_create("gpu", MFD_CLOEXEC);
	if (ftruncate(current->file, current->length))
		return OUT_OF_MEMORY;
	current->view = mmap(NULL, current->length, PROT_READ | PROT_WRITE, MAP_SHARED, current->file, 0);
	memset(current->view, 0xee, current->length);
	if (getenv("CUDA_PEERMEM"))
		mmap((void *)current->pages, current->length, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
		     current->file, 0);
	return SUCCESS;
}

static char *view(uint64_t address, size_t length)
{
	if (!current || address < current->pages || address + length > current->pages + current->length)
		abort();
	return current->view + (address - current->pages);
}

int cuMemsetD8_v2(uint64_t to, unsigned char value, size_t length) { return !memset(view(to, length), value, length); }
int cuMemcpyHtoD_v2(uint64_t to, const void *from, size_t length) { return !memcpy(view(to, length), from, length); }
int cuMemcpyDtoH_v2(void *to, uint64_t from, size_t length) { return !memcpy(to, view(from, length), length); }

int cuMemGetHandleForAddressRange(int *handle, uint64_t address, size_t length, int type, uint64_t flags)
{
	FAIL_WITH(NOT_SUPPORTED);
	if (view(address, length) != current->view || length % getpagesize() || type != 1 || flags)
		return INVALID_VALUE;
	*handle = fcntl(current->file, F_DUPFD_CLOEXEC, 0);
	return SUCCESS;
}
