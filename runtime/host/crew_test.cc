// No test here measures time: one that fails to get a helper, or waits for one that it should not, never ends.
#include "runtime/host/crew.h"

#include <gtest/gtest.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <set>
#include <thread>
#include <vector>

namespace wick {
namespace {

void await(FunctionRef<bool()> condition) {
  while (!condition()) std::this_thread::yield();
}

class Hire {
 public:
  Hire(Crew& crew, int helpers, int limit = 100) : crew_(crew), helpers_(helpers) { crew.hire(helpers, limit); }
  Hire(const Hire&) = delete;
  Hire& operator=(const Hire&) = delete;
  ~Hire() { crew_.dismiss(helpers_); }

 private:
  Crew& crew_;
  int helpers_;
};

// Offers `workers` numbers, keeps the offers open until `awaited` have been taken up, and gives the threads that came.
std::set<std::thread::id> meet(Crew& crew, int workers, int awaited) {
  std::vector<std::thread::id> threads(workers);
  std::atomic<int> arrived = 0;
  crew.share(workers, [&](int worker) {
    threads.at(worker) = std::this_thread::get_id();
    ++arrived;
    await([&] { return arrived >= awaited; });
  });
  EXPECT_EQ(threads[0], std::this_thread::get_id());
  std::set<std::thread::id> distinct(threads.begin(), threads.end());
  distinct.erase(std::thread::id());
  return distinct;
}

// Keeps `helpers` of the crew at work on another caller's loop.
class Occupation {
 public:
  Occupation(Crew& crew, int helpers)
      : caller_([this, &crew, helpers] {
          crew.share(helpers + 1, [&](int /*worker*/) {
            ++arrived_;
            await([&] { return is_over_.load(); });
          });
        }) {
    await([&] { return arrived_ == helpers + 1; });
  }
  Occupation(const Occupation&) = delete;
  Occupation& operator=(const Occupation&) = delete;
  ~Occupation() {
    is_over_ = true;
    caller_.join();
  }

 private:
  std::atomic<int> arrived_ = 0;
  std::atomic<bool> is_over_ = false;
  std::thread caller_;
};

bool holds_in_a_child(FunctionRef<bool()> check) {
  const pid_t child = fork();
  if (child == 0) _exit(check() ? 0 : 1);
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

TEST(Crew, EachWorkerHasAThreadOfItsOwnUpToTheCap) {
  Crew crew;
  const Hire hire(crew, 5);
  for (int cap = 1; cap <= 6; ++cap) EXPECT_EQ(meet(crew, cap, cap).size(), cap);
}

TEST(Crew, UsersShareTheSameThreadsUpToTheLimit) {
  Crew crew;
  const Hire first(crew, 2, 3);
  const std::set<std::thread::id> threads = meet(crew, 3, 3);
  {
    const Hire second(crew, 2, 3);
    const Hire third(crew, 2, 3);
    EXPECT_EQ(meet(crew, 3, 3), threads);
    const Occupation occupation(crew, 3);
    EXPECT_EQ(meet(crew, 7, 1).size(), 1);
  }
  EXPECT_EQ(meet(crew, 3, 3), threads);
}

TEST(Crew, ACallerGetsOnlyTheHelpersThatAreIdle) {
  Crew crew;
  const Hire hire(crew, 3);
  const Occupation two(crew, 2);
  EXPECT_EQ(meet(crew, 4, 2).size(), 2);
  const Occupation the_last(crew, 1);
  EXPECT_EQ(meet(crew, 4, 1).size(), 1);
}

TEST(Crew, NobodyWaitsForAHelperThatCannotRun) {
  static std::atomic<bool> is_frozen;
  Crew crew;
  const Hire hire(crew, 1);
  std::atomic<pthread_t> helper{};
  crew.share(2, [&](int worker) {
    if (worker == 1) helper = pthread_self();
    await([&] { return helper != pthread_t{}; });
  });
  // A signal handler that does not return stands for a scheduler that has no core to give.
  const auto before = std::signal(SIGUSR1, [](int) {
    for (is_frozen = true; is_frozen;) sched_yield();
  });
  ASSERT_EQ(pthread_kill(helper, SIGUSR1), 0);
  await([] { return is_frozen.load(); });
  for (int round = 0; round < 100; ++round) EXPECT_EQ(meet(crew, 2, 1).size(), 1);
  is_frozen = false;
  EXPECT_EQ(meet(crew, 2, 2).size(), 2);
  std::signal(SIGUSR1, before);
}

TEST(Crew, SleepersAreWoken) {
  const auto outlast_the_spin = [] { std::this_thread::sleep_for(std::chrono::milliseconds(2)); };
  Crew crew;
  const Hire hire(crew, 1);
  for (int round = 0; round < 10; ++round) {
    outlast_the_spin();
    std::atomic<bool> has_begun = false;
    bool has_ended = false;
    crew.share(2, [&](int worker) {
      if (worker == 0) return await([&] { return has_begun.load(); });
      has_begun = true;
      outlast_the_spin();
      has_ended = true;
    });
    EXPECT_TRUE(has_ended);
  }
}

TEST(Crew, CallersComeAndGoAtOnce) {
  Crew crew;
  std::vector<std::thread> callers(4);
  for (std::thread& caller : callers) {
    caller = std::thread([&] {
      for (int round = 0; round < 50; ++round) {
        const Hire hire(crew, 2, 3);
        for (int loop = 0; loop < 20; ++loop) {
          std::atomic<int> taken = 0;
          int done[3] = {};
          crew.share(3, [&](int worker) {
            while (taken++ < 500) ++done[worker];
          });
          ASSERT_EQ(done[0] + done[1] + done[2], 500);
        }
      }
    });
  }
  for (std::thread& caller : callers) caller.join();
}

TEST(Crew, TheThreadsEndWithTheLastUser) {
  static std::atomic<int> ended;
  struct Witness {
    ~Witness() { ++ended; }
  };
  ended = 0;
  Crew crew;
  crew.hire(1, 100);
  crew.hire(1, 100);
  std::atomic<int> arrived = 0;
  crew.share(3, [&](int worker) {
    if (worker != 0) thread_local const Witness witness;
    ++arrived;
    await([&] { return arrived == 3; });
  });
  crew.dismiss(1);
  EXPECT_EQ(ended, 0);
  crew.dismiss(1);
  EXPECT_EQ(ended, 2);
  const Hire again(crew, 1);
  EXPECT_EQ(meet(crew, 2, 2).size(), 2);
}

#ifdef __GLIBC__
TEST(Crew, ThreadsThatTheSystemRefusesAreDoneWithout) {
  Crew crew;
  const Hire granted(crew, 1);
  pthread_attr_t usual;
  pthread_attr_t impossible;
  pthread_getattr_default_np(&usual);
  pthread_attr_init(&impossible);
  pthread_attr_setstacksize(&impossible, SIZE_MAX - SIZE_MAX / 16);
  ASSERT_EQ(pthread_setattr_default_np(&impossible), 0);
  const Hire refused(crew, 2);
  pthread_setattr_default_np(&usual);
  {
    const Occupation occupation(crew, 1);
    EXPECT_EQ(meet(crew, 4, 1).size(), 1);
  }
  const Hire tries_again(crew, 1);
  EXPECT_EQ(meet(crew, 5, 5).size(), 5);
}
#endif

TEST(Crew, AChildOfForkGetsHelpersOfItsOwn) {
  Crew& crew = Crew::of_process();
  const Hire hire(crew, 2);
  const auto has_helpers = [&] { return meet(crew, 3, 3).size() == 3; };
  EXPECT_TRUE(holds_in_a_child([&] { return has_helpers() && holds_in_a_child(has_helpers); }));
  {
    const Occupation occupation(crew, 2);
    EXPECT_TRUE(holds_in_a_child(has_helpers));
  }
  EXPECT_TRUE(has_helpers());
}

TEST(Crew, AChildOfForkMayDismissWhatItsParentHired) {
  Crew& crew = Crew::of_process();
  const Hire hire(crew, 2);
  EXPECT_TRUE(holds_in_a_child([&] {
    crew.dismiss(2);
    const Hire anew(crew, 1);
    return meet(crew, 2, 2).size() == 2;
  }));
}

TEST(Crew, AProcessMayExitDuringALoop) {
  EXPECT_TRUE(holds_in_a_child([]() -> bool {
    const Hire hire(Crew::of_process(), 2);
    const Occupation occupation(Crew::of_process(), 1);
    std::exit(0);
  }));
}

}  // namespace
}  // namespace wick
