// SPDX-License-Identifier: Apache-2.0
// An MPI job whose two ranks trade a message as many times as its argument says. Each prints its
// process's number once the traffic flows. It declares what it uses of Open MPI's libmpi.so.40,
// whose headers come only with a Fortran compiler.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

extern char ompi_mpi_comm_world, ompi_mpi_byte;
int MPI_Init(int *argc, char ***argv);
int MPI_Comm_rank(void *communicator, int *rank);
int MPI_Sendrecv_replace(void *buffer, int count, void *type, int to, int send_tag, int from, int receive_tag,
			 void *communicator, void *status);
int MPI_Finalize(void);

int main(int argc, char **argv)
{
	static char message[2048];
	int rank;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(&ompi_mpi_comm_world, &rank);
	for (long round = 0; round < atol(argv[1]); round++) {
		MPI_Sendrecv_replace(message, sizeof message, &ompi_mpi_byte, !rank, 0, !rank, 0, &ompi_mpi_comm_world, NULL);
		if (round == 20)
			dprintf(STDOUT_FILENO, "rank %d is running as %d\n", rank, getpid());
	}
	return MPI_Finalize();
}
