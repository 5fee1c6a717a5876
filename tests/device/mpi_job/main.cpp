// An MPI program for the lab's tests. Each rank passes 4 MiB round a ring, and checks a sum and a probe.
#include <mpi.h>

#include <numeric>
#include <vector>

int main(int count, char** arguments) {
  MPI_Init(&count, &arguments);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int next = (rank + 1) % ranks;
  const int previous = (rank + ranks - 1) % ranks;

  constexpr int kWords = 1 << 20;
  std::vector<int> own(kWords);
  std::iota(own.begin(), own.end(), rank);
  MPI_Request sending = MPI_REQUEST_NULL;
  MPI_Isend(own.data(), kWords, MPI_INT, next, 7, MPI_COMM_WORLD, &sending);
  MPI_Status status;
  MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
  int words = 0;
  MPI_Get_count(&status, MPI_INT, &words);
  std::vector<int> got(kWords);
  MPI_Recv(got.data(), kWords, MPI_INT, status.MPI_SOURCE, status.MPI_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Wait(&sending, MPI_STATUS_IGNORE);

  std::iota(own.begin(), own.end(), previous);
  int right = got == own && words == kWords && status.MPI_SOURCE == previous ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, &right, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Finalize();
  return right == ranks ? 0 : 1;
}
