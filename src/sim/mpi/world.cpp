#include "sim/mpi/world.h"

#include <algorithm>
#include <climits>
#include <cstdint>
#include <cstdlib>
#include <initializer_list>
#include <optional>

#include "core/error.h"
#include "core/text/number_text.h"

#ifdef WEFT_WITH_MPI
#include <mpi.h>
#endif

namespace weft::mpi {
namespace {

std::optional<unsigned> number_in(std::initializer_list<const char*> variables) {
  for (const char* name : variables) {
    if (const char* text = std::getenv(name)) return to_number<unsigned>(text);
  }
  return std::nullopt;
}

// Starting MPI takes a third of a second, so the environment is asked first. Slurm's own variables do not
// suffice, since srun also starts tasks that have nothing to do with each other.
bool launched_as_several() {
  if (const auto size = number_in({"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"})) return *size > 1;
  return number_in({"PMIX_RANK"}).has_value() && number_in({"SLURM_STEP_NUM_TASKS"}) != 1U;
}

}  // namespace

unsigned launched_rank() { return number_in({"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"}).value_or(0); }

#ifdef WEFT_WITH_MPI

namespace {

// MPI's own errors end all processes, so none of its calls is checked.
class MpiWorld final : public World {
 public:
  MpiWorld() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
    ensure(provided >= MPI_THREAD_SERIALIZED, "MPI may be called from any one thread at a time");
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
    MPI_Comm_rank(MPI_COMM_WORLD, &member_);
  }
  ~MpiWorld() override { MPI_Finalize(); }

  unsigned size() const override { return static_cast<unsigned>(size_); }
  unsigned member() const override { return static_cast<unsigned>(member_); }

  std::vector<Buffer> exchange(std::span<const std::span<const std::byte>> outgoing) override {
    std::vector<Buffer> incoming = all_to_all(outgoing, false);
    if (agreed_ending_) throw PeerEnded();
    return incoming;
  }

  Ending end(const Ending& mine) override {
    Packer packer;
    packer(mine.status, mine.message);
    const Buffer packed = packer.take();
    if (!agreed_ending_) all_to_all(std::vector<std::span<const std::byte>>(size(), packed), true);
    return *agreed_ending_;
  }

 private:
  struct Header {
    std::uint64_t bytes = 0;
    std::uint64_t is_ending = 0;
  };

  // MPI counts in int.
  template <class Byte, class Start>
  static void in_pieces(std::span<Byte> bytes, std::vector<MPI_Request>& requests, Start start) {
    for (std::size_t offset = 0; offset < bytes.size(); offset += INT_MAX) {
      const auto count = static_cast<int>(std::min<std::size_t>(bytes.size() - offset, INT_MAX));
      start(bytes.data() + offset, count, &requests.emplace_back());
    }
  }

  // Once the headers are out the others are committed, so a process that cannot go on must take all down.
  std::vector<Buffer> all_to_all(std::span<const std::span<const std::byte>> outgoing,
                                 bool is_ending) noexcept {
    std::vector<Header> sent(size());
    std::vector<Header> received(size());
    for (unsigned other = 0; other < size(); ++other)
      sent[other] = {outgoing[other].size(), is_ending ? 1U : 0U};
    MPI_Alltoall(sent.data(), sizeof(Header), MPI_BYTE, received.data(), sizeof(Header), MPI_BYTE,
                 MPI_COMM_WORLD);

    std::vector<Buffer> incoming(size());
    std::vector<MPI_Request> requests;
    for (unsigned other = 0; other < size(); ++other) {
      const auto peer = static_cast<int>(other);
      incoming[other].resize(received[other].bytes);
      in_pieces(std::span(incoming[other]), requests, [&](std::byte* data, int count, MPI_Request* request) {
        MPI_Irecv(data, count, MPI_BYTE, peer, 0, MPI_COMM_WORLD, request);
      });
      in_pieces(outgoing[other], requests, [&](const std::byte* data, int count, MPI_Request* request) {
        MPI_Isend(data, count, MPI_BYTE, peer, 0, MPI_COMM_WORLD, request);
      });
    }
    MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);

    for (unsigned other = 0; other < size(); ++other) {
      if (received[other].is_ending == 0) continue;
      Ending ending;
      Unpacker unpacker(incoming[other]);
      unpacker(ending.status, ending.message);
      if (!agreed_ending_ || (agreed_ending_->status == 0 && ending.status != 0)) agreed_ending_ = ending;
    }
    return incoming;
  }

  int size_ = 1;
  int member_ = 0;
  std::optional<Ending> agreed_ending_;
};

}  // namespace

bool World::available() { return true; }

std::unique_ptr<World> World::join_if_launched() {
  return launched_as_several() ? std::make_unique<MpiWorld>() : nullptr;
}

#else

bool World::available() { return false; }

std::unique_ptr<World> World::join_if_launched() {
  if (!launched_as_several()) return nullptr;
  throw InputError("this weft was built without MPI; install it and build again, or run without a launcher");
}

#endif

}  // namespace weft::mpi
