#include <fcntl.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <linux/sockios.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <memory>

#include "gate/system/sandbox/steps.hpp"
#include "gate/system/text.hpp"

namespace kernel_gate::sandbox {
namespace {

class Filter {
 public:
  Filter() {
    check(seccomp_attr_set(filter_.get(), SCMP_FLTATR_API_SYSRAWRC, 1));
    check(seccomp_attr_set(filter_.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS));
    // Without it, some kernels turn speculation off, which changes every time.
    check(seccomp_attr_set(filter_.get(), SCMP_FLTATR_CTL_SSB, 1));
  }

  /// With an error of 0, the call seems to succeed.
  void answer(int call, unsigned error, auto... conditions) const {
    check(seccomp_rule_add(filter_.get(), SCMP_ACT_ERRNO(error), call, sizeof...(conditions), conditions...));
  }

  /// Those that this architecture lacks are left out.
  void answer_all(std::string_view names, unsigned error) const {
    for (const std::string& name : split(names, ' ')) {
      if (const int call = seccomp_syscall_resolve_name(name.c_str()); call >= 0) answer(call, error);
    }
  }

  void apply() const { check(seccomp_load(filter_.get())); }

 private:
  static void check(int result) {
    errno = -result;
    require(result, "apply seccomp");
  }

  std::unique_ptr<void, void (*)(void*)> filter_{seccomp_init(SCMP_ACT_ALLOW), seccomp_release};
};

scmp_arg_cmp low_word_is(unsigned argument, scmp_datum_t value, scmp_datum_t mask = UINT32_MAX) {
  return {argument, SCMP_CMP_MASKED_EQ, mask, value};
}

void refuse_risky_calls() {
  const Filter filter;
  filter.answer_all(
      "ptrace process_vm_readv process_vm_writev pidfd_getfd unshare setns mount keyctl add_key request_key "
      "bpf "
      "perf_event_open userfaultfd syslog",
      EPERM);
  // Libraries do without these. The first two hide their arguments, and the rest hold memory that no process
  // shows.
  filter.answer_all("clone3 io_uring_setup memfd_create shmget msgget", ENOSYS);
  filter.answer(SYS_sched_setaffinity, 0);  // The gate chooses the cores.
  filter.answer(SYS_clone, EPERM, low_word_is(0, CLONE_NEWUSER, CLONE_NEWUSER));
  // Other families, such as vsock, pass namespaces.
  filter.answer(SYS_socket, EPERM, scmp_arg_cmp{0, SCMP_CMP_GT, AF_NETLINK});
  for (scmp_datum_t family = 0; family < AF_NETLINK; ++family) {
    if (family != AF_UNIX && family != AF_INET && family != AF_INET6)
      filter.answer(SYS_socket, EPERM, scmp_arg_cmp{0, SCMP_CMP_EQ, family});
  }
  filter.apply();
}

/// What namespaces would have kept out of reach, and Landlock does not see.
void refuse_calls_on_others() {
  const Filter filter;
  // CUDA insists on a local socket of its own.
  filter.answer(SYS_socket, EPERM, scmp_arg_cmp{0, SCMP_CMP_NE, AF_UNIX});
  for (const int call : {SYS_socket, SYS_socketpair}) {
    for (const scmp_datum_t kind : {SOCK_DGRAM, SOCK_RAW})
      filter.answer(call, EPERM, low_word_is(1, kind, 0xF));
  }
  filter.answer(SYS_connect, ECONNREFUSED);
  filter.answer_all("accept accept4 kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo pidfd_send_signal",
                    EPERM);
  // These have the kernel send a signal.
  for (const scmp_datum_t command : {F_SETOWN, F_SETOWN_EX, F_SETLEASE})
    filter.answer(SYS_fcntl, EPERM, low_word_is(1, command));
  for (const scmp_datum_t request : {FIOSETOWN, SIOCSPGRP})
    filter.answer(SYS_ioctl, EPERM, low_word_is(1, request));
  for (const int call : {SYS_prlimit64, SYS_sched_setscheduler, SYS_sched_setparam, SYS_sched_setattr})
    filter.answer(call, EPERM, scmp_arg_cmp{0, SCMP_CMP_NE, 0});
  filter.answer_all("setpriority ioprio_set inotify_add_watch fanotify_mark", EPERM);
  filter.answer_all("shmat shmctl semget semop semtimedop semctl msgsnd msgrcv msgctl mq_open mq_unlink",
                    ENOSYS);
  // They would work on any file of the user's. Copying a file makes them, and must not fail for it.
  filter.answer_all(
      "chmod fchmod fchmodat chown fchown lchown fchownat utime utimes futimesat utimensat setxattr "
      "lsetxattr "
      "fsetxattr removexattr lremovexattr fremovexattr",
      0);
  filter.apply();
}

/// Newer calls do what those above do: fchmodat2, setxattrat, removexattrat and file_setattr. libseccomp may
/// not know them.
void refuse_newer_calls() {
  constexpr int first_refused = 452;  // The same on every architecture.
  std::array<sock_filter, 4> steps{{{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)},
                                    {BPF_JMP | BPF_JGE | BPF_K, 0, 1, first_refused},
                                    {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ERRNO | ENOSYS},
                                    {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW}}};
  const sock_fprog program{steps.size(), steps.data()};
  require(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &program),
          "apply seccomp");
}

void drop_capabilities() {
  // Without the right to shrink this set, a process has nothing to gain from it either.
  for (unsigned long capability = 0; prctl(PR_CAPBSET_READ, capability) >= 0; ++capability)
    prctl(PR_CAPBSET_DROP, capability);
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, 2> none{};
  require(syscall(SYS_capset, &header, none.data()), "drop capabilities");
  require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "give up new privileges");
}

template <typename Resource>
void lower_limit(Resource resource, std::int64_t most) {
  rlimit limit{};
  getrlimit(resource, &limit);
  limit.rlim_cur = limit.rlim_max = std::min(limit.rlim_cur, static_cast<rlim_t>(most));
  require(setrlimit(resource, &limit), "lower a limit");
}

}  // namespace

void drop_rights(const SandboxLimits& limits, bool has_namespaces) {
  // Backstops, for what happens between two looks at its use, and for the files that the gate hands it.
  // Outside a namespace, all the user's processes would count.
  if (has_namespaces) lower_limit(RLIMIT_NPROC, 2 * limits.processes);
  lower_limit(RLIMIT_FSIZE, limits.memory_bytes + limits.disk_bytes);
  drop_capabilities();
  refuse_risky_calls();
  if (has_namespaces) return;
  refuse_calls_on_others();
  refuse_newer_calls();
}

}  // namespace kernel_gate::sandbox
