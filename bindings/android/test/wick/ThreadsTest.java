package wick;

import static wick.Tests.equal;
import static wick.Tests.file;
import static wick.Tests.filled;
import static wick.Tests.program;
import static wick.Tests.thrown;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.function.IntConsumer;

/** One module, used, cancelled and closed from several threads. */
final class ThreadsTest {
  private static List<FutureTask<?>> start(int threads, IntConsumer body) {
    List<FutureTask<?>> tasks = new ArrayList<>();
    for (int i = 0; i < threads; ++i) {
      int number = i;
      tasks.add(new FutureTask<>(() -> body.accept(number), null));
      new Thread(tasks.get(i)).start();
    }
    return tasks;
  }

  private static void join(List<FutureTask<?>> tasks) throws Exception {
    for (FutureTask<?> task : tasks) task.get();
  }

  private static Module denoiser() {
    return Module.load(new Options().threads(1), Source.file(file("denoiser.pte")));
  }

  static void testEachCallerGetsItsOwnOutputs() throws Exception {
    try (Module module = program("io/none_and_numbers_out")) {
      join(start(4, thread -> {
        for (int i = 0; i < 300; ++i) {
          if (thread == 0) module.restoreState(module.saveState());
          float x = 1000 * thread + i;
          equal(module.run(filled(x, 3)).get(1).toFloatArray(), new float[] {x + 1, x + 1, x + 1});
        }
      }));
    }
  }

  static void testCancellingLeavesTheModuleUsable() throws Exception {
    try (Module module = denoiser()) {
      Value audio = filled(0.1f, 1, 160000);
      List<FutureTask<?>> caller = start(1, thread -> Tests.refused(WickException.Status.CANCELLED, "cancel", () -> {
        for (int i = 0; i < 1000; ++i) module.run(audio);
      }));
      while (!caller.get(0).isDone()) {
        module.cancel();
        Thread.sleep(1);
      }
      join(caller);
      equal(module.run(filled(0.1f, 1, 2000)).get(0).getShape(), new long[] {1, 2000});
    }
  }

  static void testClosingDuringCalls() throws Exception {
    Value audio = filled(0.1f, 1, 16000);
    for (int round = 0; round < 8; ++round) {
      Module module = denoiser();
      // Even rounds close while the method may still be loading, and odd ones while it runs.
      CountDownLatch progress = new CountDownLatch(round % 2 == 0 ? 1 : 6);
      List<FutureTask<?>> callers = start(3, thread -> thrown(IllegalStateException.class, "closed", () -> {
        while (true) {
          progress.countDown();
          try {
            module.run(audio);
          } catch (WickException error) {
            equal(error.getStatus(), WickException.Status.CANCELLED);
          }
        }
      }));
      progress.await();
      join(start(2, thread -> module.close()));
      join(callers);
      module.cancel();
      thrown(IllegalStateException.class, "closed", module::saveState);
    }
  }
}
