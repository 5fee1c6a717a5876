#include "device/lab/hosts/mpi_launch.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace weft::lab {
namespace {

constexpr const char* kManagement = "mgmt";

std::string management_address(HostIndex host) { return fmt::format("192.168.255.{}", index_of(host) + 1); }

std::string shell_word(std::string_view text) {
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return word + '\'';
}

}  // namespace

std::string management_host_batch(HostIndex host) {
  return fmt::format("address add {1}/24 dev {0}\nlink set {0} up\n", kManagement, management_address(host));
}

std::string management_hub_batch(HostIndex hub) {
  return fmt::format("link add {} type bridge\n", kManagement) + management_host_batch(hub);
}

std::string management_cable_batch(HostIndex host, const std::string& network) {
  return fmt::format("link add {0}{1} master {0} up type veth peer name {0} netns {2}\n", kManagement,
                     index_of(host), network);
}

std::string remote_shell_script(const std::vector<HostAccess>& hosts) {
  std::string script = "#!/bin/sh\nhost=$1\nshift\ncase $host in\n";
  for (const HostAccess& host : hosts) {
    script += fmt::format("{}) exec nsenter --net={} --uts={} sh -c \"$*\";;\n", shell_word(host.name),
                          host.network, host.names);
  }
  return script + "esac\nexit 255\n";
}

std::string rank_script(const std::vector<HostAccess>& hosts, const std::string& command) {
  std::string script = "case $(uname -n) in\n";
  for (const HostAccess& host : hosts) {
    script += shell_word(host.name) + ") export";
    for (const auto& [name, value] : host.variables) script += fmt::format(" {}={}", name, shell_word(value));
    script += ";;\n";
  }
  return script + "esac\nexec /bin/sh -c " + shell_word(command) + '\n';
}

std::string launch_line(const Command& job, const std::string& rank) {
  return fmt::format(
      "command -v mpirun >/dev/null || {{ echo 'error: --mpi needs mpirun on the PATH' >&2; exit 127; }}\n"
      "exec mpirun -n {} -host {} /bin/sh {}",
      job.ranks.size(), shell_word(fmt::format("{}", fmt::join(job.ranks, ","))), rank);
}

Variables launch_variables(HostIndex hub, const std::string& remote_shell) {
  return {
      {"FI_PROVIDER", "mrc"},
      // Where PyTorch's ranks meet to set up their groups.
      {"MASTER_ADDR", management_address(hub)},
      // Open MPI. From version 5 on, PRRTE launches for it.
      {"OMPI_ALLOW_RUN_AS_ROOT", "1"},
      {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
      {"OMPI_MCA_plm", "rsh"},
      {"OMPI_MCA_plm_rsh_agent", remote_shell},
      {"OMPI_MCA_plm_rsh_no_tree_spawn", "1"},
      {"OMPI_MCA_oob_tcp_if_include", kManagement},
      {"OMPI_MCA_orte_tmpdir_base", "/dev/shm"},
      {"OMPI_MCA_hwloc_base_binding_policy", "none"},
      {"OMPI_MCA_pml", "cm"},
      {"OMPI_MCA_mtl", "ofi"},
      {"OMPI_MCA_btl", "self"},
      {"OMPI_MCA_osc", "^ucx,rdma"},
      {"PRTE_MCA_plm", "ssh"},
      {"PRTE_MCA_plm_ssh_agent", remote_shell},
      {"PRTE_MCA_plm_ssh_no_tree_spawn", "1"},
      {"PRTE_MCA_prte_if_include", kManagement},
      {"PRTE_MCA_prte_tmpdir_base", "/dev/shm"},
      {"PRTE_MCA_hwloc_default_binding_policy", "none"},
      // MPICH.
      {"HYDRA_LAUNCHER", "rsh"},
      {"HYDRA_LAUNCHER_EXEC", remote_shell},
      {"HYDRA_IFACE", kManagement},
      {"MPIR_CVAR_CH4_NETMOD", "ofi"},
      {"MPIR_CVAR_NOLOCAL", "1"},
  };
}

}  // namespace weft::lab
