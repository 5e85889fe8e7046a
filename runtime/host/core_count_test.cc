#include "runtime/host/core_count.h"

#include <gtest/gtest.h>

#include <map>
#include <numeric>

namespace wick {
namespace {

struct Machine {
  explicit Machine(int cpus) : allowed(cpus) {
    std::iota(allowed.begin(), allowed.end(), 0);
    set("/sys/devices/system/cpu/present", "0-" + std::to_string(cpus - 1));
  }

  Machine& set(const std::string& name, const std::string& text) {
    settings[name] = text + "\n";
    return *this;
  }

  Machine& set_each_cpu(const std::string& file, const std::vector<int>& values) {
    for (size_t cpu = 0; cpu < values.size(); ++cpu) {
      set("/sys/devices/system/cpu/cpu" + std::to_string(cpu) + "/" + file, std::to_string(values[cpu]));
    }
    return *this;
  }

  Machine& allow(const std::vector<int>& cpus) {
    allowed = cpus;
    return *this;
  }

  int count() const {
    return performance_core_count(
        allowed, [&](const std::string& name) { return settings.contains(name) ? settings.at(name) : ""; });
  }

  std::vector<int> allowed;
  std::map<std::string, std::string> settings;
};

Machine with_capacities(const std::vector<int>& capacities) {
  return Machine(static_cast<int>(capacities.size())).set_each_cpu("cpu_capacity", capacities);
}

Machine like_pixel_9() { return with_capacities({182, 182, 182, 182, 725, 725, 725, 1024}); }

TEST(CoreCount, AppleNamesItsPerformanceCores) {
  Machine like_iphone_15(6);
  like_iphone_15.set("hw.physicalcpu", "6").set("hw.perflevel0.physicalcpu", "2").set("hw.perflevel1.physicalcpu", "4");
  EXPECT_EQ(like_iphone_15.count(), 2);
  EXPECT_EQ(Machine(8).set("hw.physicalcpu", "4").count(), 4);
}

TEST(CoreCount, LeavesOutTheWeakestCoresIfTheyAreMuchWeaker) {
  EXPECT_EQ(like_pixel_9().count(), 4);
  EXPECT_EQ(with_capacities({160, 160, 160, 160, 498, 498, 1024, 1024}).count(), 4);
  EXPECT_EQ(with_capacities({1024, 1024, 400, 400, 400, 400, 400, 400}).count(), 2);
  EXPECT_EQ(with_capacities({790, 790, 790, 790, 790, 790, 1024, 1024}).count(), 8);
  EXPECT_EQ(with_capacities({1024, 1024, 1024, 1024}).count(), 4);
}

TEST(CoreCount, GoesByTheClockOnlyWhereThereIsNoCapacity) {
  const std::string clock = "cpufreq/cpuinfo_max_freq";
  EXPECT_EQ(Machine(4).set_each_cpu(clock, {1'900'000, 1'900'000, 2'450'000, 2'450'000}).count(), 2);
  EXPECT_EQ(Machine(4).set_each_cpu(clock, {4'800'000, 5'000'000, 4'800'000, 4'800'000}).count(), 4);
  EXPECT_EQ(with_capacities({800, 1024}).set_each_cpu(clock, {3'000'000, 4'000'000}).count(), 2);
}

TEST(CoreCount, CountsOnlyWhatTheProcessMayUse) {
  EXPECT_EQ(like_pixel_9().allow({0, 1, 2, 3, 4, 5}).count(), 2);
  EXPECT_EQ(like_pixel_9().allow({0, 1, 2}).count(), 3);
  EXPECT_EQ(with_capacities({160, 160, 498, 498, 1024}).allow({2, 3, 4}).count(), 3);
}

TEST(CoreCount, HardwareThreadsOfOneCoreCountOnce) {
  Machine machine(4);
  for (const int cpu : {0, 1, 2, 3}) {
    machine.set("/sys/devices/system/cpu/cpu" + std::to_string(cpu) + "/topology/thread_siblings_list",
                cpu % 2 == 0 ? "0,2" : "1,3");
  }
  EXPECT_EQ(machine.count(), 2);
  EXPECT_EQ(machine.allow({1, 3}).count(), 1);
}

TEST(CoreCount, KeepsToTheTightestQuotaOfCgroupV2) {
  Machine machine(16);
  machine.set("/proc/self/cgroup", "0::/pod/app").set("/sys/fs/cgroup/pod/app/cpu.max", "max 100000");
  EXPECT_EQ(machine.count(), 16);
  EXPECT_EQ(machine.set("/sys/fs/cgroup/pod/app/cpu.max", "6400000 100000").count(), 16);
  EXPECT_EQ(machine.set("/sys/fs/cgroup/pod/app/cpu.max", "400000 50000").count(), 8);
  EXPECT_EQ(machine.set("/sys/fs/cgroup/pod/cpu.max", "350000 100000").count(), 3);
  EXPECT_EQ(machine.set("/proc/self/cgroup", "0::/").set("/sys/fs/cgroup/cpu.max", "20000 100000").count(), 1);
}

TEST(CoreCount, KeepsToTheQuotaOfCgroupV1) {
  Machine machine(16);
  machine.set("/proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/1f\n0::/");
  const auto limit = [&](const std::string& group, const std::string& quota) {
    machine.set("/sys/fs/cgroup/cpu" + group + "/cpu.cfs_period_us", "100000");
    return machine.set("/sys/fs/cgroup/cpu" + group + "/cpu.cfs_quota_us", quota).count();
  };
  EXPECT_EQ(limit("", "-1"), 16);
  EXPECT_EQ(limit("/other", "100000"), 16);
  EXPECT_EQ(limit("", "400000"), 4);  // Inside a container, its group is mounted as the root.
  EXPECT_EQ(limit("/docker/1f", "200000"), 2);
}

TEST(CoreCount, IgnoresWhatItCannotRead) {
  for (const char* text : {"", "?", ":", "::\n", "0::\n:/\n", "-1 0\n", "1:cpu\n0::/\n"}) {
    EXPECT_EQ(performance_core_count(Machine(3).allowed,
                                     [&](const std::string& name) { return name == "/proc/self/cgroup" ? text : "?"; }),
              3);
  }
}

TEST(CoreCount, ThisMachineHasSome) {
  EXPECT_GE(performance_core_count(), 1);
  EXPECT_LE(performance_core_count(), std::ssize(allowed_cpus()));
}

}  // namespace
}  // namespace wick
